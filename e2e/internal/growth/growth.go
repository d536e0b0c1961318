// Package growth samples what a fleet holds, and judges whether each amount levels off.
package growth

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// leastSamples gives each third of a run enough for a median.
const leastSamples = 9

// Gauge is an amount that must level off.
type Gauge struct {
	Name string
	// Part and Slack are the noise that it may have: a part of its level, and an amount besides.
	Part, Slack float64
}

// Series holds the samples of each Gauge, in order.
type Series map[Gauge][]float64

func (s Series) add(sample map[Gauge]float64) {
	for gauge, value := range sample {
		s[gauge] = append(s[gauge], value)
	}
}

// Judge returns a table of the amounts that have changed, and an error for each that still grows. The first third of the samples
// is left for warming up. An amount grows if its median in the last third is above all of the middle third, beyond its noise.
func (s Series) Judge() (string, error) {
	var table strings.Builder
	var errs []error
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "AMOUNT\tFIRST THIRD\tMIDDLE THIRD\tLAST THIRD\t(median, and most)")
	for _, gauge := range slices.SortedFunc(maps.Keys(s), func(a, b Gauge) int { return cmp.Compare(a.Name, b.Name) }) {
		samples := s[gauge]
		if len(samples) < leastSamples {
			return "", fmt.Errorf("there are %d samples of %s, and %d are needed: run for longer", len(samples), gauge.Name, leastSamples)
		}
		var medians, most [3]float64
		for i := range 3 {
			third := slices.Sorted(slices.Values(samples[i*len(samples)/3 : (i+1)*len(samples)/3]))
			medians[i], most[i] = third[len(third)/2], third[len(third)-1]
		}
		if slices.Min(samples) != slices.Max(samples) {
			fmt.Fprintf(w, "%s\t%.4g, %.4g\t%.4g, %.4g\t%.4g, %.4g\t\n", gauge.Name, medians[0], most[0], medians[1], most[1], medians[2], most[2])
		}
		if medians[2] > most[1]*(1+gauge.Part)+gauge.Slack {
			errs = append(errs, fmt.Errorf("%s still grows: %.4g", gauge.Name, samples))
		}
	}
	errs = append(errs, w.Flush())
	return table.String(), errors.Join(errs...)
}
