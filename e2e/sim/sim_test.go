package sim

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/util/workqueue"

	"github.com/atoll-dev/atoll/e2e/sim/internal/check"
)

var (
	seeds    = flag.Int("seeds", 300, "how many seeds to run")
	first    = flag.Uint64("first", 1, "the first seed")
	failures = flag.Int("failures", 10, "stop after this many seeds have failed")
	promise  = flag.String("promise", "", "count only the seeds that break this promise")
	replay   = flag.Uint64("seed", 0, "the one seed that TestOneSeed runs, with a trace on standard output")
)

func TestMain(m *testing.M) {
	// A run makes much garbage and keeps little.
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}

func TestPromisesHoldUnderRandomFaults(t *testing.T) {
	var mu sync.Mutex
	total, ran, failed := Result{Seen: map[string]int{}}, 0, 0
	workqueue.ParallelizeUntil(t.Context(), runtime.GOMAXPROCS(0), *seeds, func(i int) {
		mu.Lock()
		enough := failed >= *failures
		mu.Unlock()
		if enough {
			return
		}
		seed := *first + uint64(i)
		r := Run(seed, nil)

		mu.Lock()
		defer mu.Unlock()
		ran, total.Calls, total.Passes, total.Simulated = ran+1, total.Calls+r.Calls, total.Passes+r.Passes, total.Simulated+r.Simulated
		total.Digest ^= r.Digest
		for what := range r.Seen {
			total.Seen[what]++
		}
		if r.Err != nil && strings.Contains(r.Err.Error(), *promise) {
			failed++
			t.Errorf("seed %d: %v", seed, r.Err)
		}
	})
	t.Logf("%d seeds, %d failed: %d passes and %d calls in %.0f simulated hours, digest %016x",
		ran, failed, total.Passes, total.Calls, total.Simulated.Hours(), total.Digest)
	if failed > 0 {
		t.Log("To see one: make sim SEED=N")
	} else if ran >= 300 {
		checkReach(t, total.Seen)
	}
}

// checkReach fails if the seeds have stopped reaching a state, since they then prove nothing about it.
func checkReach(t *testing.T, seen map[string]int) {
	want := []string{
		"Claim Bound", "Claim Completed", "Claim Expired", "Claim BindTimeout", "Claim PoolNotFound", "Claim PoolExhausted",
		"Claim Starting", "Claim NoEligibleMember", "Claim Unsatisfiable", "Claim Preempting", "Claim Preempted",
		"Claim ReplicaLost", "Claim MemberUnreachable", "Pool ReplicasReady", "Pool NoRoom", "Pool InvalidTemplate",
		"Pool RollingOut", "Pool Deleting", "replica Held", "replica Completed", "replica Released", "replica Cleaning",
		"replica Evicting", "replica Lost", "second page", "orphan", check.FloorInFailover,
		check.BindAtLimit, check.BindAheadOfOthers, "Claim OverQuota", "Claim NotAllowed",
		check.DataGiven, check.VolumeKept, check.DeliveredFirst, check.BindAtNamespaceLimit, check.AheadOfAnOlderTeam,
		check.BusyReturned, check.BusyBeatBind, check.HeldGroupResized, check.ScheduledBind,
		check.BindBesideSuspect, check.SuspectAvoided, check.NeverServed,
	}
	for _, a := range slices.Concat(userActions, systemFaults) {
		want = append(want, a.name)
	}
	for _, what := range want {
		if seen[what] == 0 {
			t.Errorf("no seed reached %q; they reached %q", what, slices.Sorted(maps.Keys(seen)))
		}
	}
}

func TestSeedReplaysExactly(t *testing.T) {
	digests := map[uint64]bool{}
	for seed := range uint64(12) {
		first, second := Run(seed, nil), Run(seed, nil)
		if first.Digest != second.Digest || first.Calls != second.Calls || first.Passes != second.Passes || digests[first.Digest] {
			t.Errorf("seed %d gave %+v, then %+v", seed, first, second)
		}
		digests[first.Digest] = true
	}
	var one, two bytes.Buffer
	if traced := Run(1, &one); traced.Digest != Run(1, &two).Digest || !digests[traced.Digest] || one.String() != two.String() {
		t.Error("a trace changes the run, or differs between two runs")
	}
}

func TestOneSeed(t *testing.T) {
	if *replay == 0 {
		t.Skip("set -seed")
	}
	if r := Run(*replay, os.Stdout); r.Err != nil {
		t.Fatal(r.Err)
	}
}
