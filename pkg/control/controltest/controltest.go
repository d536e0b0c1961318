// Package controltest helps to test what wakes a loop.
package controltest

import (
	"time"

	"github.com/atoll-dev/atoll/pkg/control"
)

// Woken is a control.Queue that keeps the shortest delay that each key was woken with.
type Woken map[control.Key]time.Duration

// AddAfter notes a wake-up.
func (w Woken) AddAfter(key control.Key, delay time.Duration) {
	if known, ok := w[key]; !ok || delay < known {
		w[key] = delay
	}
}
