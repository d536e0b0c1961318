// Package report collects the benchmarks' figures, and writes them as a table and as JSON.
package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"
)

// Report is the result of a run.
type Report struct {
	Started time.Time `json:"started"`
	Machine string    `json:"machine"`
	Rows    []Row     `json:"rows"`
}

// Row is one figure.
type Row struct {
	Measure string  `json:"measure"`
	Subject string  `json:"subject,omitempty"`
	Value   float64 `json:"value"`
	Unit    string  `json:"unit,omitempty"`
	// Against names the figure that Ratio divides Value by.
	Against string  `json:"against,omitempty"`
	Ratio   float64 `json:"ratio,omitempty"`
	// Target is the most that Ratio may be or, in a Row without one, Value. If Least is set, it is the least.
	Target *float64 `json:"target,omitempty"`
	Least  bool     `json:"least,omitempty"`
	Met    *bool    `json:"met,omitempty"`
}

// Per returns the Row with its ratio to another figure.
func (r Row) Per(against string, value float64) Row {
	if value > 0 {
		r.Against, r.Ratio = against, r.Value/value
	}
	return r
}

// AtMost returns the Row with a target, for its ratio if it has one.
func (r Row) AtMost(target float64) Row {
	r.Target, r.Met = &target, new(r.Value <= target)
	if r.Against != "" {
		r.Met = new(r.Ratio <= target)
	}
	return r
}

// AtLeast is AtMost for a figure of which more is better.
func (r Row) AtLeast(target float64) Row {
	r.Target, r.Least, r.Met = &target, true, new(r.Value >= target)
	if r.Against != "" {
		r.Met = new(r.Ratio >= target)
	}
	return r
}

// Add puts each row after the others of its measure, or else at the end.
func (r *Report) Add(rows ...Row) {
	for _, row := range rows {
		at := len(r.Rows)
		for i := range r.Rows {
			if r.Rows[i].Measure == row.Measure {
				at = i + 1
			}
		}
		r.Rows = slices.Insert(r.Rows, at, row)
	}
}

// Missed counts the targets that were not met.
func (r *Report) Missed() (n int) {
	for _, row := range r.Rows {
		if row.Met != nil && !*row.Met {
			n++
		}
	}
	return n
}

// Print writes the table.
func (r *Report) Print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "MEASURE\tSUBJECT\tVALUE\tRATIO\tTARGET\t")
	for i, row := range r.Rows {
		var ratio, target, verdict string
		if i > 0 && r.Rows[i-1].Measure == row.Measure {
			row.Measure = ""
		}
		unit := " " + row.Unit
		if row.Against != "" {
			ratio, unit = fmt.Sprintf("%.2f of %s", row.Ratio, row.Against), ""
		}
		if row.Target != nil {
			bound := map[bool]string{false: "<= ", true: ">= "}[row.Least]
			if target, verdict = bound+round(*row.Target)+unit, "MISSED"; *row.Met {
				verdict = "met"
			}
		}
		fmt.Fprintf(w, "%s\t%s\t%s %s\t%s\t%s\t%s\n", row.Measure, row.Subject, round(row.Value), row.Unit, ratio, target, verdict)
	}
	return w.Flush()
}

// round keeps three significant digits, and all of the whole part.
func round(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

// Samples are the results of measuring one thing several times.
type Samples []float64

// Percentile returns the least sample that at least p percent of them do not exceed. There must be one.
func (s Samples) Percentile(p int) float64 {
	return slices.Sorted(slices.Values(s))[max(0, (len(s)*p+99)/100-1)]
}

// Millis returns a duration in milliseconds.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
