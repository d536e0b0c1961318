package speed

import (
	"testing"
	"time"
)

func TestTheSustainedRateIsOneThatWasKeptForTheWholeMinute(t *testing.T) {
	for name, tc := range map[string]struct{ briefly, always, least float64 }{
		"a fast subject":                        {briefly: 100, always: 100, least: 100 / rateStep},
		"one that lives off its buffer":         {briefly: 90, always: 40, least: 40 / rateStep},
		"one that is slower than the first try": {briefly: 5, always: 5, least: 5 / rateStep},
		"one that keeps no rate":                {},
	} {
		got, err := highestRate(func(rate float64, length time.Duration) (bool, error) {
			return rate <= tc.always || length < sustainedFor && rate <= tc.briefly, nil
		})
		if err != nil || got > tc.always || got < tc.least {
			t.Errorf("%s: %.1f a second and %v, want %.1f to %.1f", name, got, err, tc.least, tc.always)
		}
	}
}
