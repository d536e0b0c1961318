package scale

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/caller"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/pkg/room"
)

// A simulated agent keeps the real one's paces and its rule for when to report. It reports nodes of the local fleet's size.
const (
	beatEvery      = 5 * time.Second
	reportEvery    = time.Second
	simulatedNodes = 20
	mostOtherPods  = 20
)

// simulated is an agent without a member. Its replicas are Ready as soon as they are ordered.
type simulated struct {
	name    string
	shards  kube.Collection[work.PoolShard]
	reports kube.Collection[work.MemberReport]
	leases  kube.Collection[coordinationv1.Lease]

	// silent stops its heartbeat.
	silent atomic.Bool

	// publishing gives each object one writer, as in the real agent.
	publishing sync.Mutex

	mu    sync.Mutex
	pacer room.Pacer
	// layout is that of every share.
	layout *revision.Layout
	report work.MemberReport
	known  map[types.UID]*work.PoolShard
	failed bool
	// stale is set while something may be left to write.
	stale bool
	// otherPods is the rest of each node's load. While the member is busy, it rises or falls by one every second.
	otherPods int64
	busy      bool
}

// join adds a Member and runs its agent, until ctx ends. A write that fails is made again at the next tick.
func join(ctx context.Context, config *rest.Config, name string, gateways []work.AccessPoint) (*simulated, error) {
	hub, hubErr := kube.Connect(config)
	tunnel, err := caller.New(name)
	if err := errors.Join(hubErr, err); err != nil {
		return nil, err
	}
	version := work.GroupVersion.String()
	own := metav1.ObjectMeta{Name: work.AgentObjectName}
	s := &simulated{
		name: name, known: map[types.UID]*work.PoolShard{},
		shards:  kube.In[work.PoolShard](hub, version, name, "poolshards"),
		reports: kube.In[work.MemberReport](hub, version, name, "memberreports"),
		leases:  kube.In[coordinationv1.Lease](hub, coordinationv1.SchemeGroupVersion.String(), name, "leases"),
		report:  work.MemberReport{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: "MemberReport"}, ObjectMeta: own},
	}
	s.report.Report = s.account()
	lease := tunnel.Lease()
	if err := hub.CreateNamespace(ctx, name); err != nil {
		return nil, err
	}
	if err := s.leases.Create(ctx, lease); err != nil {
		return nil, err
	}
	if err := s.reports.Create(ctx, &s.report); err != nil {
		return nil, err
	}
	if err := kube.In[atoll.Member](hub, atoll.GroupVersion.String(), "", "members").Create(ctx, &atoll.Member{
		TypeMeta:   metav1.TypeMeta{APIVersion: atoll.GroupVersion.String(), Kind: "Member"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{atoll.LabelMember: name}},
	}); err != nil {
		return nil, err
	}
	if _, err := kube.Watch(ctx, kube.In[work.ClaimRoute](hub, version, name, "claimroutes"), nil); err != nil {
		return nil, err
	}
	if _, err := kube.Watch(ctx, kube.In[work.AccessPoint](hub, version, "", "accesspoints"), nil); err != nil {
		return nil, err
	}
	for i := range gateways {
		if err := tunnel.Dial(ctx, config, &gateways[i]); err != nil {
			return nil, err
		}
	}
	go every(ctx, beatEvery, func() {
		if s.silent.Load() {
			return
		}
		lease.Spec.RenewTime = new(metav1.NowMicro())
		if s.leases.Update(ctx, lease.Name, lease) != nil {
			if current, err := s.leases.Get(ctx, lease.Name); err == nil {
				lease = current
			}
		}
	})
	go every(ctx, reportEvery, func() { _ = s.publish(ctx) })
	_, err = kube.Watch(ctx, s.shards, s.learn)
	return s, err
}

// learn keeps the newest version of a share that the agent has seen or written.
func (s *simulated) learn(shard *work.PoolShard) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.known[shard.UID]; known == nil || control.Newer(shard.ResourceVersion, known.ResourceVersion) {
		s.known[shard.UID], s.stale = shard, true
	}
	if s.layout == nil {
		s.layout, _ = revision.Decode(shard.Spec.Revision) // The hub has compiled it.
	}
}

// every calls do at a pace, starting at a random point in it.
func every(ctx context.Context, pace time.Duration, do func()) {
	for wait := rand.N(pace); ; wait = pace {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
			do()
		}
	}
}

// publish writes the report and the shares' statuses that have changed.
func (s *simulated) publish(ctx context.Context) error {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	s.mu.Lock()
	if !s.busy && !s.stale || s.silent.Load() {
		s.mu.Unlock()
		return nil
	}
	if s.busy {
		s.otherPods = min(max(0, s.otherPods+2*rand.Int64N(2)-1), mostOtherPods)
	}
	report := s.report
	report.Report = s.account()
	var shards []*work.PoolShard
	var interests []room.Interest
	for _, shard := range s.known {
		interests = append(interests, room.Interest{Shard: shard.UID, Layout: s.layout, Limit: shard.Spec.Limit})
		if status := s.status(shard); !reflect.DeepEqual(status, shard.Status) {
			shard = shard.DeepCopy()
			shard.Status, shards = status, append(shards, shard)
		}
	}
	now := time.Now()
	pacer, sendAt := s.pacer.Next(&s.report.Report, &report.Report, interests, now)
	s.pacer, s.stale = pacer, !sendAt.IsZero() || len(shards) > 0
	s.mu.Unlock()
	if !sendAt.IsZero() && !sendAt.After(now) {
		if err := s.write(ctx, report); err != nil {
			return err
		}
	}
	return kube.Each(ctx, len(shards), parallelWrites, func(ctx context.Context, i int) error {
		return s.writeStatus(ctx, shards[i])
	})
}

// writeStatus retries a conflict at once, as the real agent does.
func (s *simulated) writeStatus(ctx context.Context, shard *work.PoolShard) error {
	for {
		err := s.shards.Update(ctx, shard.Name+"/status", shard)
		if err == nil {
			s.learn(shard)
		}
		if !apierrors.IsConflict(err) {
			return err
		}
		if shard, err = s.shards.Get(ctx, shard.Name); err != nil {
			return err
		}
		s.mu.Lock()
		shard.Status = s.status(shard)
		s.mu.Unlock()
	}
}

func (s *simulated) write(ctx context.Context, report work.MemberReport) error {
	patch, err := json.Marshal(map[string]work.Report{"report": report.Report})
	if err == nil {
		err = s.reports.Patch(ctx, report.Name, patch)
	}
	if err == nil {
		s.mu.Lock()
		s.report = report
		s.mu.Unlock()
	}
	return err
}

func (s *simulated) status(shard *work.PoolShard) work.PoolShardStatus {
	n := work.Count(shard.Spec.Replicas)
	line := &work.Line{Epoch: ptr.Deref(shard.Spec.Allowance, work.Allowance{}).Epoch}
	if s.failed {
		return work.PoolShardStatus{ObservedGeneration: shard.Generation, Line: line, Replicas: n, Updated: n, Stranded: n, Obstacle: &work.Obstacle{
			Reason: atoll.ReasonNodesNotReady, Message: "no node is Ready", Ceiling: new(work.Count(0)),
		}}
	}
	return work.PoolShardStatus{ObservedGeneration: shard.Generation, Line: line, Replicas: n, Ready: n, Available: n, Updated: n, UpdatedReady: n}
}

func (s *simulated) account() work.Report {
	report := work.Report{AgentVersion: "simulated", Nodes: simulatedNodes, ReadyNodes: simulatedNodes}
	pods := int64(0)
	for _, uid := range slices.Sorted(maps.Keys(s.known)) {
		pods += int64(s.known[uid].Spec.Replicas)
		report.Placed = append(report.Placed, work.PlacedShare{Shard: uid, Replicas: work.Count(s.known[uid].Spec.Replicas)})
	}
	perNode := pods/simulatedNodes + s.otherPods
	group := work.NodeGroup{Labels: map[string]atoll.LabelValue{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}}
	for i := range int64(simulatedNodes / 5) {
		group.Free = append(group.Free, work.FreeNodes{Nodes: 5, Resources: map[corev1.ResourceName]int64{
			corev1.ResourceCPU: 8000 - 10*(perNode+i), corev1.ResourceMemory: 32<<30 - 64<<20*(perNode+i), corev1.ResourcePods: 110 - perNode - i,
		}})
	}
	if s.failed {
		report.ReadyNodes, group.Free = 0, []work.FreeNodes{}
	}
	report.Groups = []work.NodeGroup{group}
	return report
}

func (s *simulated) setBusy(busy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy = busy
}

// fail reports at once that no node is Ready, and that nodeGracePeriod is over.
func (s *simulated) fail(ctx context.Context) error {
	s.mu.Lock()
	s.failed, s.stale = true, true
	s.mu.Unlock()
	if err := s.publish(ctx); err != nil {
		return fmt.Errorf("report the failure of %s: %w", s.name, err)
	}
	return nil
}
