//go:build chaos

package chaos

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/growth"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
	claims "github.com/atoll-dev/atoll/pkg/client"
)

// TestNothingGrowsUnderChurnAndFaults is the soak. Its faults end no process, since a restart would hide what had leaked.
func TestNothingGrowsUnderChurnAndFaults(t *testing.T) {
	r, faults, users := begin(t, passingFaults)
	visitors, series := r.Guest("visitors", nil), growth.Series{}
	for round, end := 1, time.Now().Add(*length); time.Now().Before(end); round++ {
		leave := r.visit(visitors, fmt.Sprint("visit-", round))
		r.storm(faults, users)
		leave()
		r.judge(round, "storm")
		for _, c := range r.Clusters() {
			r.Must(c.DeleteAllOf(r.Ctx, &atoll.Claim{}, client.InNamespace(r.Namespace)))
		}
		r.judge(round, "release")
		r.Eventually("a census", func() error { return series.Take(r.Ctx, r.Local()) })
	}
	report, err := series.Judge()
	if t.Log("\n" + report); err != nil {
		t.Error(err)
	}
	if r.tally["run a command"] == 0 {
		t.Error("no visitor ran a command")
	}
}

// visit makes a Pool with a dependency, and claims from it until leave is called, which removes all that. The storm's own users
// use a few names again and again, and these use none twice, so that whatever is kept by name or by UID has to be forgotten.
func (r *run) visit(e *harness.Env, name string) (leave func()) {
	settings := &corev1.ConfigMap{ObjectMeta: e.Meta(name)}
	settings.Labels = map[string]string{atoll.LabelDeliver: "true"}
	e.Must(e.Hub.Create(e.Ctx, settings))
	pool := e.CreatePool(name, 9, harness.Pod(func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}}
	}), func(s *atoll.PoolSpec) { s.Access = &atoll.Access{Exec: true} })
	e.WaitPoolReady(name)

	ctx, cancel := context.WithCancel(e.Ctx)
	var visitors sync.WaitGroup
	for _, c := range e.Clusters() {
		user, err := claims.New(c.Config, e.Namespace)
		e.Must(err)
		visitors.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
				r.use(ctx, user, name, c == e.Hub)
			}
		})
	}
	return func() {
		cancel()
		visitors.Wait()
		for _, c := range e.Clusters() {
			e.Must(c.DeleteAllOf(e.Ctx, &atoll.Claim{}, client.InNamespace(e.Namespace)))
		}
		e.Must(errors.Join(e.Hub.Delete(e.Ctx, pool), e.Hub.Delete(e.Ctx, settings)))
		e.WaitGone(e.Hub, pool)
	}
}

// use claims a replica, runs a command in it if the Claim is on the hub, and releases it. What a fault breaks is not tried again.
func (r *run) use(ctx context.Context, user *claims.Client, pool string, onHub bool) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	claim, err := user.Acquire(ctx, claims.Request{Spec: atoll.ClaimSpec{Pool: pool, TTL: harness.Duration(10 * time.Second)}})
	if err != nil {
		return
	}
	if r.did("bind a visitor"); onHub && claim.Exec(ctx, claims.Command{Args: []string{"true"}}) == nil {
		r.did("run a command")
	}
	_ = claim.Release(ctx) // Otherwise it expires.
}
