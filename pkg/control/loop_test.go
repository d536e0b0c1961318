package control_test

import (
	"slices"
	"testing"
	"time"

	"github.com/atoll-dev/atoll/pkg/control"
)

type wakeUps []string

func (w *wakeUps) AddAfter(key control.Key, _ time.Duration) { *w = append(*w, key.Name) }

func TestWakeUpsFromBeforeTheQueueReachItInOrderAndOnce(t *testing.T) {
	loop := (&control.Loops{}).Add("loop", 1, nil)
	for _, name := range []string{"b", "a", "b", "c", "a"} {
		loop.Wake(control.Key{Name: name})
	}
	var got wakeUps
	loop.Attach(&got)
	loop.Wake(control.Key{Name: "a"})
	if want := (wakeUps{"b", "a", "c", "a"}); !slices.Equal(got, want) {
		t.Errorf("the queue got %v, want %v", got, want)
	}
}
