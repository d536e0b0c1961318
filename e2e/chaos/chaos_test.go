//go:build chaos

// Package chaos breaks a local fleet at random while Claims come and go, and holds its watch history to Atoll's promises.
//
// A run is rounds of a storm and a calm. In a storm, faults overlap and users keep working. Then all is mended and the
// fleet must come to rest. In the calm, one thing happens at a time, so that nothing else can make up for a lost wake-up.
// The seed fixes what is tried; real processes fix their own timing.
//
// It is not part of Atoll's Go API.
package chaos

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/e2e/internal/history"
)

var (
	length = flag.Duration("chaos.length", 10*time.Minute, "how long to go on starting rounds")
	seed   = flag.Uint64("chaos.seed", 0, "the seed; 0 picks one")
)

const (
	stormLength = 30 * time.Second
	// roundsToScarcity is enough rounds for the users to have filled every Pool.
	roundsToScarcity = 5
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// run is one run's fleet, and a tally of what was done to it.
type run struct {
	*harness.Checked
	mu    sync.Mutex
	tally map[string]int
}

func (r *run) did(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally[what]++
}

// begin starts a run, and returns its deck of faults and its users' choices.
func begin(t *testing.T, faults []fault) (r *run, _ *deck, users *rand.Rand) {
	t.Helper()
	if *seed == 0 {
		*seed = rand.Uint64N(1e9) + 1
	}
	t.Logf("seed %d, for %s", *seed, *length)
	r = &run{Checked: harness.Check(harness.Exclusive(t)), tally: map[string]int{}}
	r.Local()
	r.createPools()
	r.WaitRest()
	t.Cleanup(func() { t.Logf("%d events; done: %v", len(r.Recorder.Events()), r.tally) })
	return r, &deck{Rand: rand.New(rand.NewPCG(*seed, 1)), faults: faults}, rand.New(rand.NewPCG(*seed, 2))
}

func TestPromisesHoldUnderRandomFaults(t *testing.T) {
	r, faults, users := begin(t, faults)
	round := 1
	for end := time.Now().Add(*length); time.Now().Before(end); round++ {
		r.storm(faults, users)
		r.judge(round, "storm")
		r.calm(users)
		r.serveLine(users)
		r.judge(round, "calm")
	}
	if round > roundsToScarcity {
		r.expectScarcity()
	}
}

func (r *run) storm(faults *deck, users *rand.Rand) {
	over, cancel := context.WithTimeout(r.Ctx, stormLength)
	defer cancel()
	// Users go on until the last fault is mended.
	mended, stop := context.WithCancel(r.Ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	working.Go(func() { r.work(mended, users) })
	r.inflict(over, faults)
}

// judge ends the run at the first breach, and otherwise waits for the fleet to come to rest.
func (r *run) judge(round int, part string) {
	r.T.Helper()
	check := func() {
		if r.T.Failed() {
			r.T.Fatalf("a fault of round %d could not be injected or mended", round)
		}
		if len(history.Check(r.Recorder.Events())) > 0 {
			r.Fatalf("a promise was broken in the %s of round %d", part, round)
		}
	}
	check()
	start := time.Now()
	r.WaitFleetWhole()
	r.WaitRest()
	check()
	r.T.Logf("round %d: at rest %s after the %s", round, time.Since(start).Round(100*time.Millisecond), part)
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func between(random *rand.Rand, low, high time.Duration) time.Duration {
	return low + time.Duration(random.Int64N(int64(high-low)))
}
