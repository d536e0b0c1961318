// Package usage reads what a process on this machine has used, from Linux's /proc.
package usage

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/procfs"

	"github.com/atoll-dev/atoll/e2e/fleet"
)

// Usage is what a process has used so far.
type Usage struct {
	// Resident is its memory now, and Peak the most that it has had, in MiB.
	Resident, Peak float64
	// CPU is in seconds.
	CPU float64
}

// OfPID reads the Usage of a process.
func OfPID(pid int) (Usage, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return Usage{}, fmt.Errorf("read the usage of process %d, which must run on this Linux machine: %w", pid, err)
	}
	stat, statErr := process.Stat()
	status, err := process.NewStatus()
	return Usage{Resident: float64(status.VmRSS) / (1 << 20), Peak: float64(status.VmHWM) / (1 << 20), CPU: stat.CPUTime()}, errors.Join(statErr, err)
}

// Of reads the Usage of one of a fleet's processes.
func Of(ctx context.Context, f *fleet.Fleet, name string) (Usage, error) {
	process, err := f.Process(ctx, name)
	if err != nil {
		return Usage{}, err
	}
	return OfPID(process.PID)
}
