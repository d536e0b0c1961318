package runner

import (
	"time"

	k8swatch "k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/pkg/control"
)

// watch feeds one table, as a Reflector does: a list, and then every change since, in order and late.
type watch struct {
	p      *Process
	link   *Link
	feed   control.Feed
	filter apiserver.Filter

	// listed is false from when the watch breaks until its new list has been read.
	listed  bool
	backlog []delivery
	pumping bool
	// heldUntil keeps the table stale.
	heldUntil time.Duration
}

// delivery is a watch event, or a full list if it has no type.
type delivery struct {
	due     time.Duration
	kind    k8swatch.EventType
	objects []client.Object
	version string
}

func (w *watch) relist() {
	w.listed, w.backlog = false, nil
	w.pumpAfter(w.p.world.Dice.Delay(time.Millisecond, time.Second))
}

func (w *watch) offer(c apiserver.Change) {
	if kind := w.filter.Event(c); kind != "" && w.listed && !w.p.Dead() {
		w.push(delivery{kind: kind, objects: []client.Object{c.New}})
	}
}

func (w *watch) push(d delivery) {
	world := w.p.world
	lag := world.Dice.Delay(shortest, world.Weather.Lag)
	d.due = world.Clock.Elapsed() + lag
	w.backlog = append(w.backlog, d)
	w.pumpAfter(lag)
}

func (w *watch) pumpAfter(delay time.Duration) {
	if !w.pumping {
		w.pumping = true
		w.p.After(delay, w.pump)
	}
}

func (w *watch) pump() {
	w.pumping = false
	now := w.p.world.Clock.Elapsed()
	switch {
	case w.link.state != Up:
	case !w.listed:
		w.listed = true
		w.push(delivery{objects: w.filter.List(w.link.server), version: w.link.server.Version()})
	case len(w.backlog) == 0:
	case max(w.backlog[0].due, w.heldUntil) > now:
		w.pumpAfter(max(w.backlog[0].due, w.heldUntil) - now)
	default:
		d := w.backlog[0]
		if w.backlog = w.backlog[1:]; len(w.backlog) > 0 {
			w.pumpAfter(w.p.world.Dice.Delay(time.Microsecond, time.Millisecond))
		}
		if err := w.deliver(d); err != nil {
			panic(err)
		}
	}
}

func (w *watch) deliver(d delivery) error {
	switch d.kind {
	case k8swatch.Added, k8swatch.Modified:
		return w.feed.Update(apiserver.Copy(d.objects[0]))
	case k8swatch.Deleted:
		return w.feed.Delete(apiserver.Copy(d.objects[0]))
	default:
		items := make([]any, len(d.objects))
		for i, obj := range d.objects {
			items[i] = apiserver.Copy(obj)
		}
		defer w.p.startLoops()
		return w.feed.Replace(items, d.version)
	}
}
