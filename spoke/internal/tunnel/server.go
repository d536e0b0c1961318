// Package tunnel is the agent's end of the gateway. It dials every replica of the gateway, and serves their streams.
//
// It takes the gateway's word for who the user is, and for nothing else: a stream reaches a pod only while the Ledger says
// that its Claim holds that pod, and the Pool's access allows it.
package tunnel

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/wire"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Server serves the gateway's streams on a member.
type Server struct {
	member  *cluster.Member
	hub     *cluster.Hub
	ledgers *ledger.Ledgers
	pods    *Pods
	leading func() bool
	// guards is keyed by a Share.
	guards wire.Guards

	mu sync.Mutex
	// streams counts the open ones by the UID of their Claim or Pool, and total all of them.
	streams map[types.UID]int
	total   int
}

// NewServer returns a member's Server. The tables must not have been fed yet. leading reports whether no other process
// can have opened the Ledgers.
func NewServer(m *cluster.Member, hub *cluster.Hub, ledgers *ledger.Ledgers, pods *Pods, leading func() bool) *Server {
	s := &Server{member: m, hub: hub, ledgers: ledgers, pods: pods, leading: leading, streams: map[types.UID]int{}}
	// This runs before the page that changed can be written again, so a replica's streams end before it can be bound anew.
	ledgers.OnChange(func(share *work.Share, _ []ledger.Change) { s.guards.Recheck(control.KeyOf(share)) })
	m.Shares.OnChange(func(old, cur *work.Share) { s.guards.Recheck(control.KeyOf(cmp.Or(cur, old))) })
	m.OnAdmission(func(string) { m.EachShare(func(share *work.Share) { s.guards.Recheck(control.KeyOf(share)) }) })
	hub.Routes.OnChange(func(old, cur *work.ClaimRoute) {
		if old != nil && cluster.Replaced(old, cur) {
			s.guards.Recheck(m.ShareKey(old.Spec.Pool, old.Spec.Shard))
		}
	})
	return s
}

// ServeHTTP serves one stream.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	request, err := wire.Receive(w, r)
	var work wire.Work
	if err == nil {
		ctx, work, err = s.open(ctx, &request, r.Body)
	}
	if err != nil {
		wire.Refuse(w, cmp.Or(context.Cause(ctx), err))
		return
	}
	wire.Reply(ctx, w, func(output io.Writer) (int, error) { return work(gate{ctx: ctx, leading: s.leading, w: output}) })
}

// open judges a request and reaches its pod. The context that it returns ends once the stream is no longer allowed.
func (s *Server) open(ctx context.Context, r *wire.Request, input io.Reader) (context.Context, wire.Work, error) {
	if !s.leading() {
		return ctx, nil, errNotLeading
	}
	if r.Kind == wire.Pods {
		answer, err := wire.Encode(s.unheld(r))
		return ctx, wire.Send(answer), err
	}
	pod := s.member.Pods.Get(control.Key{Namespace: r.Namespace, Name: r.Pod})
	share := s.shareOf(pod)
	if share == nil {
		return ctx, nil, wire.Errorf(wire.NotHeld, "there is no pod %s of Atoll's in namespace %s on %s", r.Pod, r.Namespace, s.member.Name)
	}
	if _, err := s.ledgers.Of(share).Open(ctx); err != nil {
		return ctx, nil, wire.Errorf(wire.Failed, "%s cannot tell who holds the pod: %v", s.member.Name, err)
	}
	if err := cmp.Or(judge(r, s.snapshot(pod)), s.count(ctx, r)); err != nil {
		return ctx, nil, err
	}
	ctx = s.guards.Add(ctx, control.KeyOf(share), func() error { return judgeOpen(r, s.snapshot(pod)) })
	if r.DryRun {
		return ctx, wire.Send(nil), nil
	}
	work, err := s.reach(ctx, r, share, pod, gate{ctx: ctx, leading: s.leading, r: input})
	if err == nil {
		log.FromContext(ctx).Info("Opened a stream", "kind", r.Kind, "namespace", r.Namespace, "claim", r.Claim, "pool", r.Pool, "pod", r.Pod, "port", r.Port)
	}
	return ctx, work, err
}

func (s *Server) reach(ctx context.Context, r *wire.Request, share *work.Share, pod *corev1.Pod, input io.Reader) (_ wire.Work, err error) {
	if r.Kind == wire.Port {
		return s.pods.connect(ctx, pod, r.Port, input)
	}
	container := cmp.Or(r.Container, pod.Annotations[replica.DefaultContainer])
	if container == "" {
		if container, err = s.firstContainer(ctx, share, pod); err != nil {
			return nil, err
		}
	}
	switch r.Kind {
	case wire.Exec:
		return s.pods.exec(ctx, pod, container, r, input)
	case wire.Logs:
		return s.pods.logs(ctx, pod, container, r)
	default:
		return nil, wire.Errorf(wire.BadRequest, "an agent serves no stream of the kind %s", r.Kind)
	}
}

// firstContainer names the first container of a pod's template or, if its revision is no longer stored, of the pod.
func (s *Server) firstContainer(ctx context.Context, share *work.Share, pod *corev1.Pod) (string, error) {
	if w, record := s.member.World(share), s.ledgers.Of(share).Book().RecordOf(pod); record != nil && w.LayoutOf(record) != nil {
		if place, placed := w.Namer.PlaceOf(w.LayoutOf(record), record, pod); placed {
			return w.LayoutOf(record).Places[place].Template.Spec.Containers[0].Name, nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	var whole corev1.Pod
	if err := s.member.Client.Get(ctx, control.KeyOf(pod), &whole); err != nil {
		return "", control.Wrap(err, "read pod %s", pod.Name)
	}
	return whole.Spec.Containers[0].Name, nil
}

// shareOf returns the Share that owns a pod, or nil. The pod may be nil.
func (s *Server) shareOf(pod *corev1.Pod) *work.Share {
	if pod == nil {
		return nil
	}
	name, uid := replica.Owner(pod)
	if share := s.member.Share(control.Key{Namespace: pod.Namespace, Name: name}); share != nil && share.UID == uid {
		return share
	}
	return nil
}

func (s *Server) snapshot(pod *corev1.Pod) snapshot {
	snap := snapshot{pod: pod, share: s.shareOf(pod), obstacle: s.member.NotAdmitted(pod.Namespace)}
	if snap.share == nil {
		return snap
	}
	snap.book = s.ledgers.Of(snap.share).Book()
	if record := snap.book.RecordOf(pod); record != nil && record.Holder != nil {
		snap.layout = s.member.World(snap.share).LayoutOf(record)
		snap.route = s.hub.Routes.Get(control.Key{Namespace: s.member.Name, Name: record.Holder.Name})
	}
	return snap
}

// unheld lists the pods whose logs a request for a Pool may read.
func (s *Server) unheld(r *wire.Request) (pods []wire.Pod) {
	for _, share := range s.member.SharesOfPool.Get(cluster.PoolKey(r.Namespace, r.Pool)) {
		for _, pod := range s.member.PodsOfShare.Get(string(share.UID)) {
			chosen := cmp.Or(r.Pod, pod.Name) == pod.Name && (r.Replica == "" || r.Replica == pod.Labels[atoll.LabelReplica])
			if chosen && judge(r, s.snapshot(pod)) == nil {
				pods = append(pods, wire.Pod{Name: pod.Name, Troubled: replica.Live(pod) && !replica.IsReady(pod) || replica.Restarts(pod) > 0})
			}
		}
	}
	return wire.FirstPods(pods)
}

// count counts a stream until ctx ends, unless it would be one too many.
func (s *Server) count(ctx context.Context, r *wire.Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.streams[r.UID] >= wire.MaxClaimStreams:
		return wire.Errorf(wire.TooManyStreams, "%s has %d streams open on %s, which is the limit: close some", cmp.Or(r.Claim, r.Pool), wire.MaxClaimStreams, s.member.Name)
	case s.total >= wire.MaxMemberStreams:
		return wire.Errorf(wire.TooManyStreams, "%s has %d streams open, which is the limit for a member: try again later", s.member.Name, wire.MaxMemberStreams)
	}
	s.streams[r.UID]++
	s.total++
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.total--
		if s.streams[r.UID]--; s.streams[r.UID] == 0 {
			delete(s.streams, r.UID)
		}
	})
	return nil
}
