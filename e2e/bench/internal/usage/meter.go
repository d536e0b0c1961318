package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/fleet"
)

// Meter reads what all the processes of a system have used, its clusters' included.
type Meter struct {
	Clusters []*kube.Cluster
	// Processes holds the PIDs by name. It is empty if they do not run on this machine.
	Processes map[string]int
}

// MeterOf returns the Meter of a fleet and its clusters.
func MeterOf(ctx context.Context, f *fleet.Fleet, clusters ...*kube.Cluster) (Meter, error) {
	m := Meter{Clusters: clusters, Processes: map[string]int{}}
	status, err := f.Status(ctx)
	if err != nil {
		return m, err
	}
	for name, process := range status.Processes {
		m.Processes[name] = process.PID
	}
	return m, nil
}

// Tally holds amounts by name.
type Tally map[string]float64

// Sum adds the amounts up.
func (t Tally) Sum() (sum float64) {
	for _, amount := range t {
		sum += amount
	}
	return sum
}

// Cost is what a system has used for some work.
type Cost struct {
	// CPU is in seconds by process, and Writes by verb and resource.
	CPU, Writes Tally
}

// During returns what the system uses while do runs. The reads of the API servers' metrics are outside the time for CPU.
func (m Meter) During(ctx context.Context, do func() error) (Cost, error) {
	cost := Cost{CPU: Tally{}, Writes: Tally{}}
	err := errors.Join(m.addWrites(ctx, cost.Writes, -1), m.addCPU(cost.CPU, -1), do(), m.addCPU(cost.CPU, 1), m.addWrites(ctx, cost.Writes, 1))
	return cost, err
}

func (m Meter) addCPU(to Tally, sign float64) error {
	for name, pid := range m.Processes {
		used, err := OfPID(pid)
		if err != nil {
			return err
		}
		to[name] += sign * used.CPU
	}
	return nil
}

func (m Meter) addWrites(ctx context.Context, to Tally, sign float64) error {
	for _, cluster := range m.Clusters {
		writes, err := cluster.Writes(ctx)
		if err != nil {
			return err
		}
		for kind, n := range writes {
			to[kind] += sign * n
		}
	}
	return nil
}

// Per describes the larger amounts, each divided by a count, from the largest down.
func (t Tally) Per(count float64) string {
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(cmp.Compare(t[b], t[a]), cmp.Compare(a, b)) }) {
		if t[name] > t.Sum()/200 {
			parts = append(parts, fmt.Sprintf("%s %.3g", name, t[name]/count))
		}
	}
	return strings.Join(parts, ", ")
}
