package sim

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/check"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
)

// maxSize is the most replicas that a Pool asks for.
const maxSize = 8

// poolKind is what all Pools of one name have in common.
type poolKind struct {
	name     string
	grouped  bool
	recycle  atoll.RecyclePolicy
	recovery atoll.Recovery
	failover atoll.Failover
	// shared lets the guests claim. The others need delivery.
	shared, takesData, hasVolumes bool
}

func (w *world) seconds(choices ...int) *metav1.Duration {
	return &metav1.Duration{Duration: time.Duration(dice.Pick(w.Dice, choices...)) * time.Second}
}

func (w *world) drawKind(name string) poolKind {
	d := w.Dice
	k := poolKind{
		name: name, grouped: d.Chance(0.35), recycle: dice.Pick(d, atoll.RecycleDelete, atoll.RecycleDelete, atoll.RecycleReuse),
		recovery: atoll.Recovery{
			Policy:      dice.Pick(d, atoll.RecoveryNone, atoll.RecoveryRoleRecreate, atoll.RecoveryGroupRecreate),
			GracePeriod: w.seconds(0, 5), Timeout: w.seconds(20, 600),
		},
		failover: atoll.Failover{
			Disabled: d.Chance(0.05), Failback: ptr.To(d.Chance(0.9)), FailbackAfter: w.seconds(5, 30),
			NodeGracePeriod: w.seconds(0, 5), MemberGracePeriod: w.seconds(15, 30), ClaimGracePeriod: w.seconds(20, 40),
			NodeSuspicionPeriod: w.seconds(0, 20, 20, 30),
		},
	}
	k.shared, k.takesData, k.hasVolumes = d.Chance(0.3), w.delivery && d.Chance(0.6), w.delivery && d.Chance(0.5)
	if d.Chance(0.2) {
		k.recovery.StartupTimeout = w.seconds(600)
	}
	return k
}

// template returns the template for an image. With delivery on, it names the ConfigMap of the image's name and a Secret.
func (w *world) template(image string) runtime.RawExtension {
	var env string
	if w.delivery {
		env = fmt.Sprintf(`"envFrom":[{"configMapRef":{"name":%q}},{"secretRef":{"name":%q}}],`, image, check.Token)
	}
	return runtime.RawExtension{Raw: fmt.Appendf(nil,
		`{"spec":{"containers":[{%s"image":%q,"name":"main","resources":{"requests":{"cpu":"1"}}}]}}`, env, image)}
}

const volumeTemplate = `{"metadata":{"name":"disk"},"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}`

func (w *world) createPool() {
	k := dice.Pick(w.Dice, w.kinds...)
	if apiserver.Get[*atoll.Pool](w.hubServer, namespace, k.name) != nil {
		return
	}
	spec := atoll.PoolSpec{Recycle: k.recycle, Recovery: k.recovery, Failover: k.failover}
	switch {
	case !k.grouped:
		spec.Template = ptr.To(w.template("v1"))
	case w.Dice.Chance(0.5):
		spec.Roles = []atoll.Role{{Name: "a", Workers: 1, Template: w.template("v1")}}
	default:
		spec.Roles = []atoll.Role{
			{Name: "a", Instances: ptr.To[int32](2), MinAvailable: ptr.To(int32(w.Dice.Between(1, 2))), Template: w.template("v1")},
			{Name: "b", StartsAfter: dice.Pick(w.Dice, nil, []atoll.RoleName{"a"}), Template: w.template("v1")},
		}
	}
	if w.Dice.Chance(0.35) {
		spec.Buffer = &atoll.Buffer{
			Min: int32(w.Dice.Between(0, 2)), Percent: dice.Pick[int32](w.Dice, 0, 50), ScaleDownDelay: w.seconds(0, 20),
		}
	}
	if k.shared {
		w.drawLimits(&spec)
	}
	if k.takesData {
		spec.ClaimData = &atoll.DataMount{MountPath: "/data"}
	}
	if k.hasVolumes {
		spec.VolumeClaimTemplates = []runtime.RawExtension{{Raw: []byte(volumeTemplate)}}
	}
	w.drawSize(&spec)
	w.drawPlacement(&spec)
	w.drawRollout(&spec)
	create(w.hubServer, &atoll.Pool{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: k.name}, Spec: spec})
}

func (w *world) drawSize(spec *atoll.PoolSpec) {
	size := w.Dice.Between(0, maxSize)
	if spec.Buffer != nil {
		spec.MaxReplicas = ptr.To(int32(max(size, 2)))
		size = w.Dice.Between(0, size/2)
	}
	spec.Replicas = ptr.To(int32(size))
}

func (w *world) drawRegion() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"region": dice.Pick(w.Dice, "eu", "us")}}
}

func (w *world) drawPlacement(spec *atoll.PoolSpec) {
	d := w.Dice
	p := atoll.Placement{
		Strategy: dice.Pick(d, atoll.StrategyWeighted, atoll.StrategyWeighted, atoll.StrategyCapacity, atoll.StrategyPacked),
		SpreadBy: dice.Pick(d, "", "", "", "region"),
	}
	if d.Chance(0.2) {
		p.MemberSelector = w.drawRegion()
	}
	if d.Chance(0.4) {
		one := &metav1.LabelSelector{MatchLabels: map[string]string{atoll.LabelMember: dice.Pick(d, w.members...).Name}}
		preference := dice.Pick(d,
			atoll.Preference{Weight: ptr.To[int32](3)}, atoll.Preference{Weight: ptr.To[int32](0)}, atoll.Preference{Tier: 1},
			atoll.Preference{MinReplicas: 2}, atoll.Preference{MaxReplicas: ptr.To[int32](2)})
		preference.Selector = one
		p.Preferences = []atoll.Preference{preference}
	}
	spec.Placement = p
}

func (w *world) drawRollout(spec *atoll.PoolSpec) {
	pair := dice.Pick(w.Dice, [2]string{"25%", "25%"}, [2]string{"0", "1"}, [2]string{"1", "0"}, [2]string{"50%", "2"})
	spec.Rollout = atoll.Rollout{
		MaxUnavailable: ptr.To(intstr.Parse(pair[0])), MaxSurge: ptr.To(intstr.Parse(pair[1])),
		MaxMembers: dice.Pick(w.Dice, nil, ptr.To[int32](1)),
	}
}

func (w *world) editPool(change func(*atoll.PoolSpec)) {
	if pool := dice.Pick(w.Dice, apiserver.List[*atoll.Pool](w.hubServer)...); pool != nil {
		edit(w.hubServer, pool, func(p *atoll.Pool) { change(&p.Spec) })
	}
}

func setTemplate(spec *atoll.PoolSpec, t runtime.RawExtension) {
	if spec.Template != nil {
		spec.Template = &t
	} else {
		spec.Roles[0].Template = t
	}
}

func (w *world) scalePool()   { w.editPool(w.drawSize) }
func (w *world) replacePool() { w.editPool(w.drawPlacement) }

func (w *world) rollOut() {
	w.editPool(func(spec *atoll.PoolSpec) {
		switch image := dice.Pick(w.Dice, "v1", "v2", "v2", "v3", "v3", cluster.BrokenImage, "typo", "override", "pause"); image {
		case "typo":
			setTemplate(spec, runtime.RawExtension{Raw: []byte(`{"spek":{}}`)})
		case "override":
			spec.Overrides = []atoll.Override{{
				Selector: w.drawRegion(), Patch: runtime.RawExtension{Raw: []byte(`{"metadata":{"labels":{"patched":"yes"}}}`)},
			}}
		case "pause":
			spec.Rollout.Paused = !spec.Rollout.Paused
		default:
			setTemplate(spec, w.template(image))
		}
	})
}

func (w *world) deletePool() {
	if pool := dice.Pick(w.Dice, apiserver.List[*atoll.Pool](w.hubServer)...); pool != nil {
		remove(w.hubServer, pool)
		w.soon(w.createPool)
	}
}

// deleteOrphans does what `atoll orphans delete` does, for every orphan that is listed.
func (w *world) deleteOrphans() {
	for _, m := range apiserver.List[*atoll.Member](w.hubServer) {
		for _, orphan := range m.Status.Orphans {
			tombstone := &work.PoolShard{
				ObjectMeta: metav1.ObjectMeta{Namespace: m.Name, Name: "orphan-" + string(orphan.UID), Finalizers: []string{atoll.Finalizer}},
				Spec: work.PoolShardSpec{
					Removes: orphan.UID, Order: work.Order{Pool: work.PoolRef{Namespace: orphan.Namespace, Name: orphan.Pool}},
				},
			}
			if _, err := w.hubServer.Create(tombstone); err == nil {
				remove(w.hubServer, tombstone)
			}
		}
	}
}
