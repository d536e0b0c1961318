// Command compat compares a checkout of Atoll with a release, and fails if the checkout breaks what users of the release
// rely on: the Go API, the CRDs, the commands and their flags, their JSON output, the metrics and the chart's values.
//
//	compat RELEASE CHECKOUT
//
// Both are folders with the source, and with the programs built in bin/. Additions pass. Only the public Go packages
// need to have the same paths in both.
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"golang.org/x/exp/apidiff"
	"golang.org/x/sync/errgroup"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: compat RELEASE CHECKOUT")
		os.Exit(2)
	}
	var released, current *surface
	var reading errgroup.Group
	reading.Go(func() (err error) { released, err = read(os.Args[1], loadSource); return err })
	reading.Go(func() (err error) { current, err = read(os.Args[2], loadSource); return err })
	if err := reading.Wait(); err != nil {
		fmt.Fprintln(os.Stderr, "compat:", err)
		os.Exit(2)
	}
	fmt.Printf("The release in %s has %s.\n", os.Args[1], released)
	found := compare(released, current)
	for _, line := range found {
		fmt.Println("  " + line)
	}
	if len(found) > 0 {
		fmt.Println("This checkout breaks it in the ways above. Keep what was released, and add to it.")
		os.Exit(1)
	}
	fmt.Println("This checkout keeps them all.")
}

// surface is all that users can rely on in one version.
type surface struct {
	api      *apidiff.Module
	crds     map[string]*crd
	commands map[string]*command
	outputs  []output
	metrics  map[string]metric
	chart    *chart
}

func (s *surface) String() string {
	return fmt.Sprintf("%d public Go packages, %d CRDs, %d commands, %d JSON outputs, %d metrics and %d chart values",
		len(s.api.Packages), len(s.crds), len(s.commands), len(s.outputs), len(s.metrics), len(s.chart.defaults))
}

// read fails if it finds nothing of a kind, since a comparison with nothing would pass.
func read(dir string, load func(dir string) (*source, error)) (*surface, error) {
	src, err := load(dir)
	if err != nil {
		return nil, fmt.Errorf("load the Go packages in %s: %w", dir, err)
	}
	s := &surface{api: src.api(), outputs: src.outputs(), metrics: src.metrics()}
	if s.crds, err = readCRDs(dir); err != nil {
		return nil, fmt.Errorf("read the CRDs in %s: %w", dir, err)
	}
	if s.commands, err = readCommands(dir); err != nil {
		return nil, fmt.Errorf("read the commands in %s: %w", dir, err)
	}
	if s.chart, err = readChart(dir); err != nil {
		return nil, fmt.Errorf("read the chart in %s: %w", dir, err)
	}
	if min(len(s.api.Packages), len(s.crds), len(s.commands), len(s.outputs), len(s.metrics), len(s.chart.defaults)) == 0 {
		return nil, fmt.Errorf("found only %s in %s", s, dir)
	}
	return s, nil
}

// compare returns a line for each break.
func compare(old, cur *surface) breaks {
	var b breaks
	b.compareAPI(old.api, cur.api)
	compareEach(&b, "CRD ", old.crds, cur.crds, b.compareCRD)
	compareEach(&b, "command ", old.commands, cur.commands, b.compareCommand)
	b.compareOutputs(old.outputs, cur.outputs)
	compareEach(&b, "metric ", old.metrics, cur.metrics, b.compareMetric)
	b.compareChart(old.chart, cur.chart)
	return b
}

// breaks collects what a checkout breaks.
type breaks []string

func (b *breaks) add(where, format string, args ...any) {
	*b = append(*b, where+": "+fmt.Sprintf(format, args...))
}

// same reports a property that has changed.
func (b *breaks) same(where, what, old, cur string) {
	if old != cur {
		b.add(where, "%s changed from %q to %q", what, old, cur)
	}
}

// kept reports each of the old names that is gone.
func (b *breaks) kept(where, what string, old, cur []string) {
	for _, name := range old {
		if !slices.Contains(cur, name) {
			b.add(where, "%s %s was removed", what, name)
		}
	}
}

// compareEach reports each old entry that is gone, and compares the others. The prefix and a key say where an entry is.
func compareEach[T any](b *breaks, prefix string, old, cur map[string]T, compare func(where string, old, cur T)) {
	for _, key := range slices.Sorted(maps.Keys(old)) {
		if now, found := cur[key]; found {
			compare(prefix+key, old[key], now)
		} else {
			b.add(prefix+key, "removed")
		}
	}
}
