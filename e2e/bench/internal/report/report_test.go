package report

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPercentileIsByNearestRank(t *testing.T) {
	var hundred Samples
	for i := 100; i > 0; i-- {
		hundred = append(hundred, float64(i))
	}
	got := []float64{hundred.Percentile(50), hundred.Percentile(99), hundred.Percentile(100), Samples{9, 1, 5}.Percentile(50), Samples{7}.Percentile(0)}
	if diff := cmp.Diff([]float64{50, 99, 100, 5, 7}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTargetAppliesToTheRatioIfThereIsOne(t *testing.T) {
	var r Report
	r.Add(
		Row{Measure: "Claim", Subject: "local", Value: 20, Unit: "ms"}.Per("peer", 40).AtMost(0.5),
		Row{Measure: "Claim", Subject: "hub", Value: 38.04, Unit: "ms"}.Per("peer", 40).AtMost(0.9),
		Row{Measure: "Rate", Value: 60}.Per("peer", 40).AtLeast(1.1),
		Row{Measure: "Memory", Value: 1234.5, Unit: "MiB"}.AtMost(300),
	)
	var out strings.Builder
	if err := r.Print(&out); err != nil {
		t.Fatal(err)
	}
	want := "MEASURE SUBJECT VALUE RATIO TARGET Claim local 20 ms 0.50 of peer <= 0.5 met hub 38 ms 0.95 of peer <= 0.9 MISSED Rate 60 1.50 of peer >= 1.1 met Memory 1234 MiB <= 300 MiB MISSED"
	if diff := cmp.Diff(want, strings.Join(strings.Fields(out.String()), " ")); diff != "" || r.Missed() != 2 {
		t.Errorf("%d missed, want 2; table:\n%s", r.Missed(), diff)
	}
}
