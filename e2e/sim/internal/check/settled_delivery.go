package check

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
	"github.com/atoll-dev/atoll/spoke"
)

// checkParts checks, at rest, that a member has the volumes, the data and the copies that its replicas need, and no others.
func (c *Checker) checkParts(m *cluster.Cluster, shares []*share) error {
	if !c.Delivery {
		return nil
	}
	needed, volumes := sets.New[string](), sets.New[string]()
	for _, s := range shares {
		for _, r := range records(s) {
			volumes.Insert(spoke.ReplicaName(s.Share, r.Serial))
		}
		for _, revision := range append(slices.Clone(s.Spec.Previous), s.Spec.Revision) {
			for _, source := range apiserver.List[*corev1.ConfigMap](m.Server) {
				if s.Spec.Replicas > 0 || slices.ContainsFunc(m.Pods(), func(p *corev1.Pod) bool { return p.OwnerReferences[0].UID == s.UID }) {
					if slices.ContainsFunc(revision.Roles, func(r atoll.Role) bool { return bytes.Contains(r.Template.Raw, []byte(strconv.Quote(source.Name))) }) {
						needed.Insert(source.Name)
					}
				}
			}
		}
		if s.Spec.Replicas > 0 {
			needed.Insert(Token)
		}
		if err := c.checkPodsHaveAll(s); err != nil {
			return err
		}
	}
	for _, pod := range m.Pods() {
		needed.Insert(pod.Spec.Containers[0].Image, Token)
	}
	for _, part := range slices.Concat(objects[*corev1.PersistentVolumeClaim](m.Server), objects[*corev1.Secret](m.Server), objects[*corev1.ConfigMap](m.Server)) {
		if own := part.GetLabels(); own[work.LabelShare] != "" && !volumes.Has(own[atoll.LabelReplica]) || own[work.LabelDelivered] != "" && !needed.Has(part.GetName()) {
			return Violated(NothingLeaks, "%s: nothing needs the %s %s", m.Name, apiserver.KindOf(part), part.GetName())
		}
	}
	return errors.Join(c.checkParcels(m), checkNoMarker(c.Hub), checkNoMarker(m.Server))
}

func objects[T client.Object](s *apiserver.Server) (all []client.Object) {
	for _, obj := range apiserver.List[T](s) {
		all = append(all, obj)
	}
	return all
}

func (c *Checker) checkPodsHaveAll(s *share) error {
	m, shard := s.member, c.shardOf(s)
	for _, g := range s.groups {
		for _, pod := range g.pods {
			if name := cluster.VolumeOf(pod); name != "" && apiserver.Get[*corev1.PersistentVolumeClaim](m.Server, pod.Namespace, name) == nil {
				return Violated(ClaimedStay, "%s: pod %s has no volume", m.Name, pod.Name)
			}
			if shard != nil && shard.Spec.Revision.Hash == pod.Labels[atoll.LabelRevision] && c.stale(m, pod, true) != "" {
				return Violated(NoLostWakeUp, "%s: the %s of pod %s is not as the hub has it", m.Name, c.stale(m, pod, true), pod.Name)
			}
		}
		if r := c.replicas[g.id]; r.shown && !g.completed {
			if err := c.checkData(m, g, r.user); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkData checks that a replica has just its Claim's data, and that its kubelets were told.
func (c *Checker) checkData(m *cluster.Cluster, g *group, cl *claim) error {
	want, home := map[string][]byte{}, m.Server
	if cl.member == "" {
		home = c.Hub
	}
	if data := cl.Spec.Data; data != nil {
		if want[ValueKey] = []byte(data.Values[ValueKey]); data.SecretName != "" {
			maps.Copy(want, apiserver.Get[*corev1.Secret](home, cl.Namespace, data.SecretName).Data)
		}
	}
	secret := cmp.Or(apiserver.Get[*corev1.Secret](m.Server, g.id.namespace, g.id.name+"-data"), &corev1.Secret{})
	if !maps.EqualFunc(secret.Data, want, bytes.Equal) {
		return Violated(NoLostWakeUp, "%v has %q, and %v asks for %q", g.id, secret.Data, cl, want)
	}
	for _, pod := range g.pods {
		if secret.Name != "" && pod.Status.Phase == corev1.PodRunning && pod.Annotations[work.AnnotationVersion] != secret.ResourceVersion {
			return Violated(NoLostWakeUp, "%s: the kubelet was not told of the data of pod %s", m.Name, pod.Name)
		}
	}
	return nil
}

// checkParcels checks that a member can read no Secret but those of its own replicas and of the Claims that hold them.
func (c *Checker) checkParcels(m *cluster.Cluster) error {
	for _, p := range apiserver.List[*corev1.Secret](c.Hub) {
		if p.Namespace != m.Name || !bytes.Contains(p.Data["object"], []byte(Marker)) {
			continue
		}
		owner, name := p.Labels[work.LabelParcelFor], string(p.Data["name"])
		shard, route := apiserver.Get[*work.PoolShard](c.Hub, m.Name, owner), apiserver.Get[*work.ClaimRoute](c.Hub, m.Name, owner)
		ofShard := shard != nil && name == Token && shard.Spec.Replicas+int32(shard.Status.Replicas+shard.Status.Completed) > 0
		ofRoute := route != nil && len(route.Status.Replicas) > 0 && c.claims[route.Spec.Claim.UID].Annotations[Owner] == name
		if !ofShard && !ofRoute {
			return Violated(LeastPrivilege, "%s can read the Secret %s, which it has no replica for", m.Name, name)
		}
	}
	return nil
}

func checkNoMarker(s *apiserver.Server) error {
	for _, obj := range slices.Concat(
		objects[*atoll.Pool](s), objects[*atoll.Claim](s), objects[*atoll.Member](s), objects[*work.PoolShard](s), objects[*work.ClaimRoute](s),
		objects[*work.Share](s), objects[*corev1.ConfigMap](s), objects[*corev1.Pod](s),
	) {
		text, err := json.Marshal(obj)
		if err != nil || bytes.Contains(text, []byte(Marker)) || bytes.Contains(text, []byte(base64.StdEncoding.EncodeToString([]byte(Marker[:6])))) {
			return Violated(SecretsStay, "%s %s holds a value of a Secret", apiserver.KindOf(obj), obj.GetName())
		}
	}
	return nil
}
