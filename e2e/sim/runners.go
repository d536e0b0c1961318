package sim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
)

// runnerActions are what CI runners and model servers add.
var runnerActions = []action{
	{"take a job", 4, (*world).takeJob},
	{"schedule a size", 2, (*world).scheduleSize},
	{"change instances", 3, (*world).changeInstances},
}

// takeJob has some pods label themselves busy, as a runner does. A job may last until the fleet is torn down.
func (w *world) takeJob() {
	for range w.Dice.Between(1, 3) {
		w.withPod(func(m *member, pod *corev1.Pod) {
			if pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil || pod.Labels[atoll.LabelClaimUID]+pod.Labels[atoll.LabelBusy] != "" {
				return
			}
			edit(m.Server, pod, func(p *corev1.Pod) { p.Labels[atoll.LabelBusy] = "true" })
			if w.Dice.Chance(0.7) {
				w.eventually(func() { w.endJob(m, pod) })
			}
		})
	}
}

func (w *world) endJob(m *member, of *corev1.Pod) {
	pod := apiserver.Get[*corev1.Pod](m.Server, of.Namespace, of.Name)
	switch {
	case pod == nil || pod.UID != of.UID || pod.Labels[atoll.LabelBusy] == "":
	case w.Dice.Chance(0.5) && m.Serving(pod):
		m.ExitPod(pod, dice.Pick[int32](w.Dice, 0, 1))
	default:
		edit(m.Server, pod, func(p *corev1.Pod) { delete(p.Labels, atoll.LabelBusy) })
	}
}

// endJobs ends those that are left.
func (w *world) endJobs() {
	for _, m := range w.members {
		for _, pod := range m.Pods() {
			w.endJob(m, pod)
		}
	}
}

// scheduleSize gives a Pool a schedule that is active once, from this minute or the next. Its name has its start, for the checker.
func (w *world) scheduleSize() {
	w.editPool(func(spec *atoll.PoolSpec) {
		now := w.Clock.Now().UTC()
		start := now.Truncate(time.Minute).Add(dice.Pick(w.Dice, 0, time.Minute))
		s := atoll.Schedule{
			Name: fmt.Sprint(start.Unix(), "-", len(spec.Schedules)), Start: fmt.Sprintf("%d %d %d %d *", start.Minute(), start.Hour(), start.Day(), start.Month()),
			Duration: *w.seconds(61, 90),
		}
		if spec.Buffer == nil {
			s.Replicas = new(int32(w.Dice.Between(0, maxSize)))
		} else {
			s.Buffer = &atoll.ScheduledBuffer{Min: new(int32(w.Dice.Between(0, 4)))}
		}
		spec.Schedules = slices.Insert(spec.Schedules, 0, s)
		for _, at := range []time.Time{start, start.Add(s.Duration.Duration)} {
			w.Clock.After(max(0, at.Sub(now)), w.checker.ClockStruck)
			w.scheduledUntil = max(w.scheduledUntil, w.Clock.Elapsed()+at.Sub(now))
		}
	})
}

func (w *world) changeInstances() {
	w.editPool(func(spec *atoll.PoolSpec) {
		if len(spec.Roles) > 0 {
			role, instances := &spec.Roles[w.Dice.IntN(len(spec.Roles))], int32(w.Dice.Between(1, 3))
			role.Instances, role.MinAvailable = &instances, dice.Pick(w.Dice, nil, new(int32(1)))
		}
	})
}
