package cluster

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	clocks "k8s.io/utils/clock/testing"
)

var rushStart = time.Unix(1e9, 0)

func waits(w *Workspace, after time.Duration) bool {
	_, wait := w.PutOff(rushStart.Add(after))
	return wait
}

func TestRushPutsWorkOffUntilALullButNotForEver(t *testing.T) {
	var w Workspace
	if waits(&w, 0) {
		t.Error("work waits though nothing was bound")
	}
	after := time.Duration(0)
	for ; after < 3*longestRush; after += lull / 2 {
		w.Rush.Note(rushStart.Add(after))
		if got, want := waits(&w, after), after < longestRush; got != want {
			t.Fatalf("after %s of binds: waits = %t, want %t", after, got, want)
		}
	}
	after += lull
	w.Rush.Note(rushStart.Add(after))
	if !waits(&w, after+lull-1) || waits(&w, after+lull) {
		t.Error("a bind after a lull does not put work off for just one lull")
	}
}

func TestRushLastsThroughASlowWriteButNotAHungOne(t *testing.T) {
	var w Workspace
	clock := clocks.NewFakePassiveClock(rushStart)
	done := w.Serving(clock, 1)
	got := []bool{waits(&w, 5*lull), waits(&w, longestRush)}
	clock.SetTime(rushStart.Add(5 * lull))
	done()
	if diff := cmp.Diff([]bool{true, false, true, false}, append(got, waits(&w, 5*lull), waits(&w, 6*lull))); diff != "" {
		t.Error(diff)
	}
}

func TestALargeStatusIsGivenLongerToArrive(t *testing.T) {
	var w Workspace
	w.Serving(clocks.NewFakePassiveClock(rushStart), 3*deliveryStep)()
	if !waits(&w, 4*lull-1) || waits(&w, 4*lull) {
		t.Error("work is not put off for just four lulls")
	}
}

func TestNothingIsHeldBackWhileAClaimIsShort(t *testing.T) {
	var w Workspace
	w.Rush.Note(rushStart)
	w.Verdicts.Swap(map[types.UID]Verdict{"claim": {}})
	if width := w.Width(rushStart, 10, 8); waits(&w, 0) || width != 8 {
		t.Errorf("waits = %t and width = %d, want false and 8", waits(&w, 0), width)
	}
}

func TestCallsNarrowInARushUnlessTheyFallBehind(t *testing.T) {
	var w Workspace
	w.Rush.Note(rushStart)
	got := []int{w.Width(rushStart, 10, 8), w.Width(rushStart, 2*backlogPerCall, 8), w.Width(rushStart, 10_000, 8), w.Width(rushStart.Add(lull+afterRush), 10, 8)}
	if diff := cmp.Diff([]int{1, 3, 8, 8}, got); diff != "" {
		t.Error(diff)
	}
}
