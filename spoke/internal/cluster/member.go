// Package cluster is what an agent can see: the tables of its member and of its namespace on the hub, the health of the
// nodes, and which namespaces are admitted. It has no loops, and all of it is rebuilt after a restart.
package cluster

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Workers is how many shares of a member one loop works on at once.
const Workers = 16

// Config says which member an agent serves, and what it may do there.
type Config struct {
	// Name is the Member's name, and that of its namespace on the hub.
	Name string
	// OwnNamespace is where the agent runs. It is never admitted.
	OwnNamespace string
	// Admit holds the patterns of namespaces that are admitted without a label, and created if need be.
	Admit   []string
	Version string
	// Delivery lets the agent make dependencies, Secrets of Claim data and volumes.
	Delivery bool
}

// Member holds the tables of the member.
type Member struct {
	Config
	Env control.Env
	// Client reaches the member, for what no table holds.
	Client client.Client

	Pods       *control.Table[*corev1.Pod]
	Nodes      *control.Table[*corev1.Node]
	Namespaces *control.Table[*corev1.Namespace]
	Services   *control.Table[*corev1.Service]
	Shares     *control.Table[*work.Share]
	Claims     *control.Table[*atoll.Claim]
	// These are fed only with delivery on. Data holds the replicas' Secrets, and Sources those that Claims made here may name.
	Volumes       *control.Table[*corev1.PersistentVolumeClaim]
	Data, Sources *control.Table[*corev1.Secret]
	Feeds         []control.Feed

	// VolumesOfShare and DataOfShare are by the Share's UID, and SharesOfNamespace by the namespace.
	VolumesOfShare    *control.Index[*corev1.PersistentVolumeClaim]
	DataOfShare       *control.Index[*corev1.Secret]
	SharesOfNamespace *control.Index[*work.Share]

	// PodsOfShare and ServicesOfShare are by the Share's UID. SharesOfPool and ClaimsOfPool are by PoolKey.
	PodsOfShare, podsOfReplica *control.Index[*corev1.Pod]
	ServicesOfShare            *control.Index[*corev1.Service]
	SharesOfPool               *control.Index[*work.Share]
	ClaimsOfPool               *control.Index[*atoll.Claim]

	NodeHealth *NodeHealth
	layouts    *PerShare[layoutCache]
	silences   atomic.Pointer[Silences]
	onSilences []func()
}

// NewMember returns the empty tables of the member that a client reaches.
func NewMember(cfg Config, env control.Env, c client.Client) *Member {
	m := &Member{
		Config: cfg, Env: env, Client: c,
		Pods:       control.TableOf[corev1.Pod, corev1.PodList](trimPod),
		Nodes:      control.TableOf[corev1.Node, corev1.NodeList](trimNode),
		Namespaces: control.TableOf[corev1.Namespace, corev1.NamespaceList](nil),
		Services:   control.TableOf[corev1.Service, corev1.ServiceList](trimService, client.HasLabels{work.LabelShare}),
		Shares:     control.TableOf[work.Share, work.ShareList](nil),
		Claims:     control.TableOf[atoll.Claim, atoll.ClaimList](nil),
		Volumes:    control.TableOf[corev1.PersistentVolumeClaim, corev1.PersistentVolumeClaimList](trimVolume, client.HasLabels{work.LabelShare}),
		Data:       control.TableOf[corev1.Secret, corev1.SecretList](nil, client.HasLabels{work.LabelShare}),
		Sources:    control.TableOf[corev1.Secret, corev1.SecretList](nil, client.MatchingLabels{atoll.LabelDeliver: "true"}),
	}
	m.Feeds = []control.Feed{m.Namespaces, m.Nodes, m.Pods, m.Services, m.Shares, m.Claims}
	if cfg.Delivery {
		m.Feeds = append(m.Feeds, m.Volumes, m.Data, m.Sources)
	}
	for _, feed := range m.Feeds {
		feed.Connect(c)
	}
	m.PodsOfShare, m.ServicesOfShare = m.Pods.Index(ownerUID), m.Services.Index(ownerUID)
	m.VolumesOfShare, m.DataOfShare = m.Volumes.Index(ownerUID), m.Data.Index(ownerUID)
	m.SharesOfNamespace = m.Shares.Index((*work.Share).GetNamespace)
	m.podsOfReplica = m.Pods.Index(func(pod *corev1.Pod) string {
		if ref, ok := replica.RefOf(pod); ok {
			return replicaKey(ownerUID(pod), ref.Serial)
		}
		return ""
	})
	m.SharesOfPool = m.Shares.Index(func(s *work.Share) string {
		if s.DeletionTimestamp != nil {
			return ""
		}
		return PoolKey(s.Namespace, s.Spec.Pool.Name)
	})
	m.ClaimsOfPool = m.Claims.Index(func(c *atoll.Claim) string { return PoolKey(c.Namespace, c.Spec.Pool) })
	m.NodeHealth, m.layouts = newNodeHealth(env, m.Nodes), NewPerShare[layoutCache](m, nil)
	m.silences.Store(&Silences{})
	return m
}

func ownerUID[T client.Object](obj T) string {
	_, uid := replica.Owner(obj)
	return string(uid)
}

func replicaKey(share string, serial int64) string {
	return share + "/" + strconv.FormatInt(serial, 36)
}

// PoolKey is the index value of a Pool's name.
func PoolKey(namespace, name string) string { return namespace + "/" + name }

// Warn records an Event for a failure, unless it only came of being behind.
func (m *Member) Warn(regarding client.Object, reason string, err error) {
	if err != nil && !control.Behind(err) {
		m.Env.Event(regarding, corev1.EventTypeWarning, reason, err.Error())
	}
}

// Hub holds the tables that the agent watches in its namespace on the hub.
type Hub struct {
	Shards *control.Table[*work.PoolShard]
	Routes *control.Table[*work.ClaimRoute]
	Feeds  []control.Feed
	// ShardsOfShare and RoutesOfShare are by the UID of the share's PoolShard.
	ShardsOfShare *control.Index[*work.PoolShard]
	RoutesOfShare *control.Index[*work.ClaimRoute]

	// Parcels is not among the Feeds: an agent may read it only where the hub has delivery on. ParcelsOf is by the UID of
	// a PoolShard or a ClaimRoute.
	Parcels   *control.Table[*corev1.Secret]
	ParcelsOf *control.Index[*corev1.Secret]
}

// NewHub returns the empty tables of a member's namespace on the hub.
func NewHub(member string) *Hub {
	h := &Hub{
		Shards:  control.TableOf[work.PoolShard, work.PoolShardList](nil, client.InNamespace(member)),
		Routes:  control.TableOf[work.ClaimRoute, work.ClaimRouteList](nil, client.InNamespace(member)),
		Parcels: control.TableOf[corev1.Secret, corev1.SecretList](nil, client.InNamespace(member), client.HasLabels{work.LabelParcelFor}),
	}
	h.ParcelsOf = h.Parcels.Index(func(p *corev1.Secret) string { return string(ParcelOwner(p)) })
	h.Feeds = []control.Feed{h.Shards, h.Routes}
	h.ShardsOfShare = h.Shards.Index(func(s *work.PoolShard) string { return string(source(s)) })
	h.RoutesOfShare = h.Routes.Index(func(r *work.ClaimRoute) string { return string(r.Spec.Shard) })
	return h
}

// ParcelOwner returns the UID of the PoolShard or ClaimRoute that a parcel is for, or "".
func ParcelOwner(p *corev1.Secret) types.UID {
	if len(p.OwnerReferences) == 0 {
		return ""
	}
	return p.OwnerReferences[0].UID
}

// Orphan reports whether the hub has no PoolShard for a share.
func (h *Hub) Orphan(share *work.Share) bool {
	return h.ShardsOfShare.Len(string(share.Spec.Shard.UID)) == 0
}

// NotAdmitted returns nil if the agent may run pods in a namespace, which need not exist, and otherwise the obstacle.
// Creating a Pool is the right to create pods on the members, so each member says for itself where that holds.
func (m *Member) NotAdmitted(namespace string) *work.Obstacle {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, namespace) // The command line has refused bad ones.
		return matched
	}
	var remedy string
	switch obj := m.Namespaces.Get(control.Key{Name: namespace}); {
	case namespace == m.OwnNamespace, namespace == "atoll-system", matches("kube-*"), matches("open-cluster-management*"):
		remedy = "it belongs to the system, so use another namespace"
	case obj != nil && obj.Labels[atoll.LabelAdmit] == "true", slices.ContainsFunc(m.Admit, matches):
		return nil
	default:
		remedy = fmt.Sprintf("label it %s=true there, or add it to the agent's --admit-namespaces", atoll.LabelAdmit)
	}
	return NewObstacle(atoll.ReasonNamespaceNotAdmitted, fmt.Sprintf("namespace %s is not admitted on this member: %s", namespace, remedy), 0)
}

// NewObstacle returns an Obstacle that fits its schema.
func NewObstacle(reason, message string, ceiling int) *work.Obstacle {
	return &work.Obstacle{Reason: reason, Message: names.Clip(message, work.MaxMessageLength), Ceiling: ptr.To(work.Count(ceiling))}
}
