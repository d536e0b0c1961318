package growth

import "testing"

func TestOnlyAnAmountThatKeepsRisingFails(t *testing.T) {
	for name, tc := range map[string]struct {
		samples int
		at      func(round int) int
		fails   bool
	}{
		"level":                  {45, func(int) int { return 20 }, false},
		"noisy":                  {45, func(i int) int { return 20 + i*7%10 }, false},
		"warming up":             {45, func(i int) int { return min(i, 15) }, false},
		"one spike at the end":   {45, func(i int) int { return 20 + 100*(i/44) }, false},
		"one more in two rounds": {45, func(i int) int { return 20 + i/2 }, true},
		"too short a run":        {8, func(int) int { return 20 }, true},
	} {
		s := Series{}
		for round := range tc.samples {
			s.add(map[Gauge]float64{{Name: "pods", Slack: 2}: float64(tc.at(round))})
		}
		if _, err := s.Judge(); (err != nil) != tc.fails {
			t.Errorf("%s: %v", name, err)
		}
	}
}
