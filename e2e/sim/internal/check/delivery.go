package check

import (
	"bytes"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

// What the simulation's users put into the objects that they have delivered.
const (
	// Token names the Secret that every template does.
	Token = "token"
	// Marker begins every value in a Secret, which is under SecretKey.
	Marker, SecretKey = "s3cr3t-", "secret"
	// Owner is the annotation that holds a Claim's own mark. That names its Secret, and is in its value under ValueKey.
	Owner, ValueKey = "owner", "value"
)

// States that the checks of delivery must reach.
const (
	DataGiven      = "a Claim's data was written"
	VolumeKept     = "a replacement pod got the same volume"
	DeliveredFirst = "a pod found its dependencies"
)

// recordOf returns the stored record of a replica, or nil.
func (c *Checker) recordOf(m *cluster.Cluster, id replicaID) *work.Replica {
	for _, page := range apiserver.List[*work.Ledger](m.Server) {
		for i, r := range page.Spec.Replicas {
			if s := c.serials[serialID{page.OwnerReferences[0].UID, r.Serial}]; s != nil && s.replica != nil && s.replica.id == id {
				return &page.Spec.Replicas[i]
			}
		}
	}
	return nil
}

func partOf(m *cluster.Cluster, part client.Object) replicaID {
	return replicaID{m.Name, part.GetNamespace(), part.GetLabels()[atoll.LabelReplica]}
}

// onData checks that what is written for a replica is all of the Claim that the Ledger last gave it to.
func (c *Checker) onData(m *cluster.Cluster, secret *corev1.Secret) error {
	r := c.replicas[partOf(m, secret)]
	if r == nil || r.holder == nil {
		return Violated(OnlyTheHolder, "%s: Secret %s was written for a replica that was never bound", m.Name, secret.Name)
	}
	for key, value := range secret.Data {
		if !strings.HasPrefix(strings.TrimPrefix(string(value), Marker), r.holder.Annotations[Owner]+"/") {
			return Violated(OnlyTheHolder, "%v was given a %s that is not of its holder, %v", r.id, key, r.holder)
		}
		r.givenTo = r.holder
		c.Reached(DataGiven)
	}
	return nil
}

// onBind checks that a replica that has had one Claim's data goes to no other.
func (c *Checker) onBind(r *replica, holder *claim) error {
	if r.holder = holder; r.givenTo != nil && r.givenTo != holder {
		return Violated(OnlyTheHolder, "%v went to %v, though it has had the data of %v", r.id, holder, r.givenTo)
	}
	return nil
}

// onVolume checks that no volume is taken from a replica that the Ledger still keeps.
func (c *Checker) onVolume(m *cluster.Cluster, volume *corev1.PersistentVolumeClaim, removed bool) error {
	if r := c.recordOf(m, partOf(m, volume)); removed && r != nil && r.State != work.Lost && r.State != work.Evicting {
		return Violated(ClaimedStay, "%s: volume %s was deleted, though its replica stays", m.Name, volume.Name)
	}
	return nil
}

// checkBuilt checks that a new pod has its own replica's volume, and finds what the hub has long had for it.
func (c *Checker) checkBuilt(m *cluster.Cluster, r *replica, pod *corev1.Pod) error {
	if name := cluster.VolumeOf(pod); name != "" {
		if volume := apiserver.Get[*corev1.PersistentVolumeClaim](m.Server, pod.Namespace, name); volume != nil && partOf(m, volume) != r.id {
			return Violated(OneHolder, "%s: pod %s has the volume of another replica", m.Name, pod.Name)
		} else if volume != nil && !strings.HasSuffix(pod.Annotations[work.AnnotationPlace], ".0") {
			c.Reached(VolumeKept)
		}
	}
	owner := apiserver.Get[*work.Share](m.Server, pod.Namespace, pod.OwnerReferences[0].Name)
	// A member that cannot hear the hub builds its pods without waiting, as it does for a share that the hub does not know.
	if !c.Delivery || !c.fair() || c.unheard(c.sourcesChanged) || c.unheard(c.rearranged) || owner == nil || owner.Spec.Closing ||
		owner.Spec.Revision.Hash != pod.Labels[atoll.LabelRevision] || c.shardOf(&share{Share: owner, member: m}) == nil {
		return nil
	}
	if lacking := c.stale(m, pod, false); lacking != "" {
		return Violated(StatusIsTrue, "%s: pod %s was created before its %s", m.Name, pod.Name, lacking)
	}
	c.Reached(DeliveredFirst)
	return nil
}

// stale returns the kind of an object that the hub has for a pod and its member lacks, or with exactly has in another version.
func (c *Checker) stale(m *cluster.Cluster, pod *corev1.Pod, exactly bool) string {
	name := pod.Spec.Containers[0].Image
	if source, made := apiserver.Get[*corev1.ConfigMap](c.Hub, pod.Namespace, name), apiserver.Get[*corev1.ConfigMap](m.Server, pod.Namespace, name); source != nil &&
		(made == nil || exactly && !maps.Equal(made.Data, source.Data)) {
		return "ConfigMap"
	}
	if made := apiserver.Get[*corev1.Secret](m.Server, pod.Namespace, Token); made == nil ||
		exactly && !maps.EqualFunc(made.Data, apiserver.Get[*corev1.Secret](c.Hub, pod.Namespace, Token).Data, bytes.Equal) {
		return "Secret"
	}
	return ""
}
