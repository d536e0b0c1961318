// Package cost measures what a bind asks of the API servers, and what it waits for.
package cost

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/desk"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/fleet"
)

const (
	// poolSize fits on one page of the Ledger.
	poolSize = 100
	// quiet is long enough for all the writes that follow a bind or a release.
	quiet = 700 * time.Millisecond
)

// site is a place to make Claims, and the most writes that one may take there.
type site struct {
	name   string
	writes float64
	*desk.Desk
}

// prepare fills a Pool on the first member, in a namespace of the same name.
func prepare(ctx context.Context, f *fleet.Fleet, pool *atoll.Pool) (clusters []*kube.Cluster, sites []site, err error) {
	if clusters, err = kube.OfFleet(ctx, f, pool.Name); err != nil {
		return nil, nil, err
	}
	local, localErr := desk.Atoll(ctx, clusters[1], pool.Name, pool.Name)
	routed, err := desk.Atoll(ctx, clusters[0], pool.Name, pool.Name)
	return clusters, []site{{"local Claim", 3, local}, {"hub Claim", 5, routed}}, errors.Join(localErr, err, clusters[0].Pools(pool.Name).Fill(ctx, pool))
}

// Writes counts, in the audit logs of all clusters, every write but those of Leases that arrives between the start of a
// Claim's create and its being seen Bound. The fleet must be otherwise idle.
func Writes(ctx context.Context, f *fleet.Fleet, rounds int, out *report.Report) error {
	pool := kube.NewPool("writes", poolSize, "10m", fleet.Member(1))
	pool.Spec.Recycle = atoll.RecycleReuse
	clusters, sites, err := prepare(ctx, f, pool)
	if err != nil {
		return err
	}
	pools := clusters[0].Pools(pool.Name)
	time.Sleep(2 * quiet)
	for _, replicas := range []int{1, poolSize} {
		for _, s := range sites {
			var counts report.Samples
			for range rounds {
				count, err := s.count(ctx, f, replicas)
				if err != nil {
					return err
				}
				counts = append(counts, float64(count))
				if err := errors.Join(pools.AwaitAvailable(ctx, pool.Name, poolSize-replicas), s.Release(ctx), pools.AwaitAvailable(ctx, pool.Name, poolSize)); err != nil {
					return err
				}
				time.Sleep(quiet)
			}
			out.Add(report.Row{Measure: fmt.Sprintf("Writes before a Claim of %d is Bound, most", replicas), Subject: s.name, Value: counts.Percentile(100)}.AtMost(s.writes))
		}
	}
	return pools.Remove(ctx, pool.Name)
}

func (s site) count(ctx context.Context, f *fleet.Fleet, replicas int) (n int, err error) {
	began, bound, err := s.Claim(ctx, replicas)
	if err != nil {
		return 0, err
	}
	time.Sleep(quiet)
	for _, cluster := range f.Clusters() {
		all, err := f.WritesBetween(cluster, began, bound)
		if err != nil {
			return 0, err
		}
		for write, count := range all {
			if write.Resource != "leases" {
				n += count
			}
		}
	}
	return n, nil
}

// Stall times Claims while every create and patch of a pod hangs, and so all refills and labelling do.
func Stall(ctx context.Context, f *fleet.Fleet, out *report.Report) error {
	const claims = 20
	pool := kube.NewPool("stall", poolSize, "10m", fleet.Member(1))
	pool.Spec.MaxReplicas, pool.Spec.Buffer = new(int32(2*poolSize)), &atoll.Buffer{Min: poolSize}
	clusters, sites, err := prepare(ctx, f, pool)
	if err != nil {
		return err
	}
	stalled, end := context.WithCancel(ctx)
	defer end()
	var creates, patches atomic.Int32
	err = clusters[1].InterceptPods(stalled, pool.Name, func(operation admissionv1.Operation) []byte {
		if operation == admissionv1.Create {
			creates.Add(1)
		} else {
			patches.Add(1)
		}
		<-stalled.Done()
		return nil
	}, registration.Create, registration.Update)
	if err != nil {
		return err
	}
	if err := kube.Poll(ctx, "a refill and a label to hang", quiet, func() (bool, error) {
		_, _, err := sites[0].Claim(ctx, 1)
		return creates.Load() > 0 && patches.Load() > 0, err
	}); err != nil {
		return err
	}
	for _, s := range sites {
		times, err := s.Series(ctx, claims, 20*time.Millisecond)
		if err != nil {
			return err
		}
		// A bind that waited for one of those calls would take the 10 s after which the agent gives it up.
		out.Add(report.Row{Measure: "One Claim while pod writes hang, slowest", Subject: s.name, Value: times.Percentile(100), Unit: "ms"}.AtMost(1000))
	}
	end()
	return errors.Join(sites[0].Release(ctx), sites[1].Release(ctx), clusters[0].Pools(pool.Name).Remove(ctx, pool.Name))
}
