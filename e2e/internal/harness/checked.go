package harness

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/history"
)

// Checked is a scenario whose whole watch history is held to Atoll's promises.
type Checked struct {
	*Env
	Recorder *history.Recorder
}

// Check records a scenario from now on. At its end the fleet must come to rest, with every pod able to start. Its Claims
// and Pools are then deleted, nothing may be left, and the history must have broken no rule.
func Check(e *Env) *Checked {
	e.T.Helper()
	clusters := map[string]client.WithWatch{}
	for _, c := range e.Clusters() {
		clusters[c.Name] = c
	}
	ctx, cancel := context.WithCancel(e.Ctx)
	e.T.Cleanup(cancel)
	recorder, err := history.Record(ctx, clusters, e.Namespace)
	e.Must(err)
	checked := &Checked{e, recorder}
	e.T.Cleanup(checked.judge)
	return checked
}

func (e *Checked) judge() {
	defer func() {
		for _, violation := range history.Check(e.Recorder.Events()) {
			e.T.Error(violation)
		}
	}()
	if e.T.Failed() {
		return
	}
	e.WaitRest()
	for _, c := range e.Clusters() {
		e.Must(c.DeleteAllOf(e.Ctx, &atoll.Claim{}, client.InNamespace(e.Namespace)))
	}
	e.Must(e.Hub.DeleteAllOf(e.Ctx, &atoll.Pool{}, client.InNamespace(e.Namespace)))
	e.Eventually("nothing to be left", func() error {
		end := history.End(e.Recorder.Events())
		if len(end.Pools)+len(end.Claims) > 0 {
			return fmt.Errorf("%d Pools and %d Claims are", len(end.Pools), len(end.Claims))
		}
		return joined(end.Unrest())
	})
}

// WaitRest waits until nothing leaks, nothing is stuck, and every status agrees with the pods.
func (e *Checked) WaitRest() {
	e.T.Helper()
	e.Eventually("the fleet to come to rest", func() error { return joined(history.End(e.Recorder.Events()).Unrest()) })
}

func joined(violations []history.Violation) error {
	errs := make([]error, len(violations))
	for i, violation := range violations {
		errs[i] = errors.New(violation.String())
	}
	return errors.Join(errs...)
}

// DeletePod deletes a pod as a user would, and tells the history that Atoll did not.
func (e *Checked) DeletePod(c *Cluster, pod *corev1.Pod, options ...client.DeleteOption) {
	e.T.Helper()
	e.Recorder.Harm(c.Name, pod)
	e.Must(c.Delete(e.Ctx, pod.DeepCopy(), options...))
}

// SideBySide runs the parts of a scenario at once, each as a subtest, and ends the test if one fails.
func (e *Checked) SideBySide(parts map[string]func(e *Checked)) {
	e.T.Helper()
	var running sync.WaitGroup
	for name, part := range parts {
		running.Go(func() { e.T.Run(name, func(t *testing.T) { part(&Checked{e.In(t), e.Recorder}) }) })
	}
	if running.Wait(); e.T.Failed() {
		e.T.FailNow()
	}
}
