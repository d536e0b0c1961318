// Package queue measures what a long line of waiting Claims adds to the cost of serving the first of them.
package queue

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/bench/internal/usage"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
)

const (
	namespace, poolName = "queue", "scarce"
	poolSize            = 20
	short, long         = 200, 2000
	// releases is enough for the hub's CPU, which Linux counts in hundredths of a second.
	releases = 60
	// quiet is long enough for all the writes that follow a bind.
	quiet = 600 * time.Millisecond
	// tolerance is how many times the figures of the long line may be those of the short one.
	tolerance = 1.5
)

// Fleet is the fleet that Measure needs.
var Fleet = fleet.Options{Members: 2}

// line is the hub Claims of a Pool that is all held.
type line struct {
	meter  usage.Meter
	claims kube.Collection[atoll.Claim]
	view   *kube.View[atoll.Claim]
	// bound has the name of each Claim as it is first seen Bound, and holders those that have been taken from there.
	bound   chan string
	holders []string
	made    int
}

// figures are those of one length of the line.
type figures struct{ millis, hubMillis, writes, idleWrites float64 }

// Measure releases replicas one at a time to a line of 200, and then to one of 2,000.
func Measure(ctx context.Context, f *fleet.Fleet, out *report.Report) error {
	l, err := open(ctx, f)
	if err != nil {
		return err
	}
	var first figures
	for _, length := range []int{short, long} {
		got, err := l.measure(ctx, length)
		if err != nil {
			return err
		}
		row := func(measure string, value float64, unit string) report.Row {
			return report.Row{Measure: "Deep queue: " + measure, Subject: fmt.Sprintf("%d waiting", length), Value: value, Unit: unit}
		}
		took, cpu := row("from a release to the next bind, p50", got.millis, "ms"), row("the hub's CPU for a release", got.hubMillis, "ms")
		if length == short {
			first = got
		} else {
			against := fmt.Sprintf("%d waiting", short)
			took, cpu = took.Per(against, first.millis).AtMost(tolerance), cpu.Per(against, first.hubMillis).AtMost(tolerance)
		}
		out.Add(took, cpu, row("writes of all processes for a release", got.writes, ""), row("writes while they only wait", got.idleWrites, "").AtMost(0))
	}
	return nil
}

func open(ctx context.Context, f *fleet.Fleet) (*line, error) {
	clusters, err := kube.OfFleet(ctx, f, namespace)
	if err != nil {
		return nil, err
	}
	l := &line{claims: kube.In[atoll.Claim](clusters[0], atoll.GroupVersion.String(), namespace, "claims"), bound: make(chan string, 2*long)}
	seen := sets.New[string]()
	l.view, err = kube.Watch(ctx, l.claims, func(claim *atoll.Claim) {
		if claim.Status.Phase == atoll.ClaimBound && !seen.Has(claim.Name) {
			seen.Insert(claim.Name)
			l.bound <- claim.Name
		}
	})
	if err := errors.Join(err, clusters[0].Pools(namespace).Fill(ctx, kube.NewPool(poolName, poolSize, "10m"))); err != nil {
		return nil, err
	}
	if l.meter, err = usage.MeterOf(ctx, f, clusters...); err == nil {
		err = l.join(ctx, poolSize)
	}
	for len(l.holders) < poolSize && err == nil {
		err = l.awaitBind(ctx)
	}
	return l, err
}

// join adds Claims to the end of the line.
func (l *line) join(ctx context.Context, n int) error {
	first := l.made
	l.made += n
	return kube.Each(ctx, n, 8, func(ctx context.Context, i int) error {
		return l.claims.Create(ctx, kube.NewClaim(fmt.Sprint("claim-", first+i), poolName, 1))
	})
}

func (l *line) awaitBind(ctx context.Context) error {
	select {
	case name := <-l.bound:
		l.holders = append(l.holders, name)
		return nil
	case <-time.After(time.Minute):
		return errors.New("no Claim was bound within a minute")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func waits(claim *atoll.Claim) bool {
	return claimstatus.Reason(&claim.Status) == atoll.ReasonPoolExhausted
}

// measure brings the line to a length, which it has halfway through the releases.
func (l *line) measure(ctx context.Context, length int) (got figures, err error) {
	length += releases / 2
	if err := errors.Join(l.join(ctx, length-l.view.Count(waits)), l.view.Await(ctx, "waiting Claims", length, waits)); err != nil {
		return got, err
	}
	time.Sleep(5 * quiet)
	idle, err := l.meter.During(ctx, func() error { time.Sleep(5 * time.Second); return nil })
	if err != nil {
		return got, err
	}
	var times report.Samples
	cost, err := l.meter.During(ctx, func() error {
		for range releases {
			start := time.Now()
			if err := errors.Join(l.claims.Delete(ctx, l.holders[0]), l.awaitBind(ctx)); err != nil {
				return err
			}
			l.holders, times = l.holders[1:], append(times, report.Millis(time.Since(start)))
			time.Sleep(quiet)
		}
		return nil
	})
	if err != nil {
		return got, err
	}
	fmt.Fprintf(os.Stderr, "With %d waiting, for each release\n  writes: %s\n  CPU in ms: %s\n", length, cost.Writes.Per(releases), cost.CPU.Per(releases/1000.0))
	return figures{times.Percentile(50), 1000 * cost.CPU[fleet.Hub] / releases, cost.Writes.Sum() / releases, idle.Writes.Sum()}, nil
}
