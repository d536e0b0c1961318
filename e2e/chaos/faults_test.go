//go:build chaos

package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/atoll-dev/atoll/e2e/fleet"
)

// fault breaks a cluster, or Atoll's process for it, until it is mended.
type fault struct {
	name string
	// onHub is set if it can strike the hub too.
	onHub        bool
	inject, mend action
}

type action func(f *fleet.Fleet, ctx context.Context, cluster string) error

func start(f *fleet.Fleet, ctx context.Context, process string) error { return f.Start(ctx, process) }

// startRival starts a second process that leads as well, as a former leader does until it notices.
func startRival(f *fleet.Fleet, ctx context.Context, cluster string) error {
	return f.Start(ctx, fleet.Second(cluster), "--leader-elect=false")
}

// killRival also restarts the first process, as the end of a leadership would.
func killRival(f *fleet.Fleet, ctx context.Context, cluster string) error {
	return errors.Join(f.Kill(ctx, fleet.Second(cluster)), f.Kill(ctx, cluster), f.Start(ctx, cluster))
}

// startAPIServer tries again, as a kubelet would: on a busy machine an API server can time out its own start.
func startAPIServer(f *fleet.Fleet, ctx context.Context, cluster string) error {
	if f.StartAPIServer(ctx, cluster) == nil {
		return nil
	}
	return f.StartAPIServer(ctx, cluster)
}

func failNodes(count int) action {
	return func(f *fleet.Fleet, ctx context.Context, member string) error {
		_, err := f.FailNodes(ctx, member, count)
		return err
	}
}

func restoreNodes(f *fleet.Fleet, ctx context.Context, member string) error {
	_, err := f.RestoreNodes(ctx, member, fleet.All)
	return err
}

// taintFirstNode marks a member's first node for removal as an autoscaler does, or takes that back.
func taintFirstNode(going bool) action {
	return func(f *fleet.Fleet, ctx context.Context, member string) error {
		client, err := f.Clientset(member)
		if err != nil {
			return err
		}
		return retry.RetryOnConflict(retry.DefaultRetry, func() error {
			node, err := client.CoreV1().Nodes().Get(ctx, member+"-node-1", metav1.GetOptions{})
			if err != nil {
				return err
			}
			if node.Spec.Taints = nil; going {
				node.Spec.Taints = []corev1.Taint{{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}}
			}
			_, err = client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
			return err
		})
	}
}

func joinNode(f *fleet.Fleet, ctx context.Context, member string) error {
	_, err := f.AddNodes(ctx, member, 1, fleet.NodeSpec{Joining: true})
	return err
}

// faults are all that there are.
var faults = append([]fault{
	{"kill", true, (*fleet.Fleet).Kill, start},
	{"two leaders", true, startRival, killRival},
	{"join a node", false, joinNode, restoreNodes},
}, passingFaults...)

// passingFaults leave every process running, and the fleet as it was.
var passingFaults = []fault{
	{"pause", true, (*fleet.Fleet).Pause, (*fleet.Fleet).Resume},
	{"restart API server", true, (*fleet.Fleet).StopAPIServer, startAPIServer},
	{"cut link", false, (*fleet.Fleet).Partition, (*fleet.Fleet).Heal},
	{"hang link", false, (*fleet.Fleet).Hang, (*fleet.Fleet).Heal},
	{"fail a node", false, failNodes(1), restoreNodes},
	{"fail all nodes", false, failNodes(fleet.All), restoreNodes},
	{"taint a node away", false, taintFirstNode(true), taintFirstNode(false)},
}

// card is a fault, and whether it strikes the hub or a member.
type card struct {
	fault
	hub bool
}

// deck deals every card before it deals any again, so that a short run has them all.
type deck struct {
	*rand.Rand
	faults []fault
	cards  []card
}

func (d *deck) deal() card {
	if len(d.cards) == 0 {
		for _, f := range d.faults {
			if d.cards = append(d.cards, card{f, false}); f.onHub {
				d.cards = append(d.cards, card{f, true})
			}
		}
		d.Shuffle(len(d.cards), func(i, j int) { d.cards[i], d.cards[j] = d.cards[j], d.cards[i] })
	}
	c := d.cards[0]
	d.cards = slices.Delete(d.cards, 0, 1)
	return c
}

// inflict starts a fault every few seconds until over ends, one at a time on a cluster, and returns when all are mended.
// Some end within the Pools' grace periods, and some outlast them.
func (r *run) inflict(over context.Context, d *deck) {
	f := r.Local()
	turns := map[string]*sync.Mutex{}
	for _, cluster := range f.Clusters() {
		turns[cluster] = &sync.Mutex{}
	}
	var running sync.WaitGroup
	defer running.Wait()
	for next := d.IntN(len(r.Members)); over.Err() == nil; time.Sleep(between(d.Rand, 2*time.Second, 6*time.Second)) {
		c, cluster, lasts := d.deal(), fleet.Hub, between(d.Rand, time.Second, 5*time.Second)
		if !c.hub {
			next++
			cluster, lasts = r.Members[next%len(r.Members)].Name, between(d.Rand, 2*time.Second, 2*claimGrace)
		}
		running.Go(func() {
			turns[cluster].Lock()
			defer turns[cluster].Unlock()
			r.T.Logf("%s %s: %s for %s", time.Now().Format(time.TimeOnly), cluster, c.name, lasts.Round(100*time.Millisecond))
			r.did(c.name)
			err := c.inject(f, r.Ctx, cluster)
			time.Sleep(lasts)
			if err = errors.Join(err, c.mend(f, r.Ctx, cluster)); err != nil {
				r.T.Errorf("%s on %s: %v", c.name, cluster, err)
			}
		})
	}
}
