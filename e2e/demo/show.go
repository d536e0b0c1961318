package demo

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/internal/term"
)

const (
	lookEvery = 10 * time.Millisecond
	// showEvery is the least time between two tables of one step, but for its last.
	showEvery = 500 * time.Millisecond
)

func (d *Demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.Out, format+"\n", args...) }

// follow reads an object on the hub until done returns nil, and prints it as it changes. It returns the time since start.
func (d *Demo) follow(ctx context.Context, start time.Time, obj client.Object, table func(*term.Page), done func() error) (time.Duration, error) {
	key, shownAt := client.ObjectKeyFromObject(obj), start
	var last error
	for ; ; time.Sleep(lookEvery) {
		reflect.ValueOf(obj).Elem().SetZero() // Decoding keeps the fields that an answer leaves out.
		err := d.clusters[fleet.Hub].Get(ctx, key, obj)
		took := time.Since(start).Round(time.Millisecond)
		if err == nil {
			err = done()
			var page term.Page
			table(&page)
			if page.String() != "" && page.String() != d.shown && (err == nil || time.Since(shownAt) >= showEvery) {
				d.shown, shownAt = page.String(), time.Now()
				_, _ = fmt.Fprintf(d.Out, "\n[%5.2fs] %s", took.Seconds(), d.shown)
			}
		}
		switch {
		case err == nil:
			return took, nil
		case ctx.Err() == nil || last == nil:
			last = err
		}
		if ctx.Err() != nil {
			return took, fmt.Errorf("after %s: %w", took, last)
		}
	}
}

func (d *Demo) poolTable(page *term.Page) {
	s := d.pool.Status
	if s.ObservedGeneration == 0 {
		return
	}
	page.Linef("Pool %s: %d of %d Ready", d.pool.Name, s.ReadyReplicas, d.pool.Spec.GetReplicas())
	var rows []term.Row
	for _, m := range s.Members {
		rows = append(rows, term.Row{m.Name, m.Desired, m.Ready, m.Starting, m.Lost, m.Reason})
	}
	page.Table("MEMBER DESIRED READY STARTING LOST REASON", rows)
}

func (d *Demo) claimTable(page *term.Page) {
	s := d.claim.Status
	if s.Phase == "" {
		return
	}
	page.Linef("Claim %s: %s, %d of %d bound, %d lost", d.claim.Name, s.Phase, s.BoundReplicas, d.claim.Spec.GetReplicas(), s.LostReplicas)
	var rows []term.Row
	for _, replica := range s.Replicas {
		for _, pod := range replica.Pods {
			rows = append(rows, term.Row{pod.Name, replica.Member, pod.IP})
		}
	}
	if len(rows) > 0 {
		page.Table("POD MEMBER IP", rows)
	}
}
