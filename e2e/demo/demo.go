// Package demo shows a fleet of three members recovering from failures. It is not part of Atoll's Go API.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/pkg/scheme"
)

// Members is the number of members that the demo needs.
const Members = 3

const (
	replicas = 12
	claimed  = 3
)

// Demo is one showing. Its fleet needs the options Gateway and RunCommands.
type Demo struct {
	Fleet     *fleet.Fleet
	Namespace string
	Out       io.Writer
	// Patience is how long each step may take.
	Patience time.Duration

	clusters map[string]client.Client
	pool     atoll.Pool
	claim    atoll.Claim
	// shown is what was printed last.
	shown string
}

// Run plays the demo, and returns an error if the fleet does not recover. It leaves a member's nodes NotReady.
func (d *Demo) Run(ctx context.Context) error {
	d.clusters = map[string]client.Client{}
	for _, name := range d.Fleet.Clusters() {
		config, err := d.Fleet.Config(name)
		if err != nil {
			return err
		}
		if d.clusters[name], err = client.New(config, client.Options{Scheme: scheme.New()}); err != nil {
			return err
		}
	}
	for i, step := range []struct {
		title string
		play  func(context.Context) error
	}{
		{fmt.Sprintf("Spread a Pool of %d replicas over %d members", replicas, Members), d.spread},
		{"Fail all nodes of " + fleet.Member(2), d.failNodes},
		{fmt.Sprintf("Claim %d replicas", claimed), d.bind},
		{"Kill a claimed pod", d.killPod},
		{"Run a command in a claimed pod, through the hub", d.exec},
	} {
		d.say("\n==> %d. %s", i+1, step.title)
		ctx, cancel := context.WithTimeout(ctx, d.Patience)
		err := step.play(ctx)
		cancel()
		if err != nil {
			return fmt.Errorf("step %d of the demo did not finish: %w", i+1, err)
		}
	}
	return nil
}

func (d *Demo) spread(ctx context.Context) error {
	template, err := atoll.EncodeTemplate(&corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "sandbox", Image: "registry.k8s.io/pause:3.10",
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m")}},
	}}}})
	if err != nil {
		return err
	}
	d.pool = atoll.Pool{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: "sandboxes"},
		Spec:       atoll.PoolSpec{Replicas: new(int32(replicas)), Template: template, Access: &atoll.Access{Exec: true}},
	}
	start := time.Now()
	if err := d.clusters[fleet.Hub].Create(ctx, &d.pool); err != nil {
		return err
	}
	took, err := d.follow(ctx, start, &d.pool, d.poolTable, func() error { return d.runsAs(ctx, 4, 4, 4) })
	if err == nil {
		d.say("\nAll replicas were Ready after %s.", took)
	}
	return err
}

func (d *Demo) failNodes(ctx context.Context) error {
	start := time.Now()
	failed := make(chan error, 1)
	go func() {
		_, err := d.Fleet.FailNodes(ctx, fleet.Member(2), fleet.All)
		failed <- err
	}()
	took, err := d.follow(ctx, start, &d.pool, d.poolTable, func() error { return d.runsAs(ctx, 6, 0, 6) })
	if err = errors.Join(err, <-failed); err == nil {
		d.say("\nRecovery took %s, of which %s is the Pool's nodeGracePeriod.", took, d.pool.Spec.Failover.GetNodeGracePeriod())
	}
	return err
}

// runsAs checks that each member in turn has so many Ready replicas, by the Pool's status and by its own pods.
func (d *Demo) runsAs(ctx context.Context, want ...int) error {
	var reported, counted []int
	for _, share := range d.pool.Status.Members {
		reported = append(reported, int(share.Ready))
	}
	if !slices.Equal(reported, want) {
		return fmt.Errorf("the Pool reports %v Ready replicas on its members, not %v", reported, want)
	}
	for _, member := range d.Fleet.Members() {
		var pods corev1.PodList
		if err := d.clusters[member].List(ctx, &pods, client.InNamespace(d.Namespace), client.MatchingLabels{atoll.LabelPool: d.pool.Name}); err != nil {
			return err
		}
		counted = append(counted, len(slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
			return !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
			})
		})))
	}
	if !slices.Equal(counted, want) {
		return fmt.Errorf("the members have %v Ready pods, not %v", counted, want)
	}
	return nil
}

func (d *Demo) bind(ctx context.Context) error {
	d.claim = atoll.Claim{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: "job"},
		Spec:       atoll.ClaimSpec{Pool: d.pool.Name, Replicas: new(int32(claimed))},
	}
	start := time.Now()
	if err := d.clusters[fleet.Hub].Create(ctx, &d.claim); err != nil {
		return err
	}
	took, err := d.follow(ctx, start, &d.claim, d.claimTable, func() error { return d.whole(0) })
	if err == nil {
		d.say("\nThe Claim was bound after %s.", took)
	}
	return err
}

func (d *Demo) killPod(ctx context.Context) error {
	victim := d.claim.Status.Replicas[0]
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: victim.Pods[0].Name}}
	d.say("Deleting pod %s on %s.", pod.Name, victim.Member)
	start := time.Now()
	if err := d.clusters[victim.Member].Delete(ctx, pod); err != nil {
		return err
	}
	took, err := d.follow(ctx, start, &d.claim, d.claimTable, func() error { return d.whole(1) })
	if err == nil {
		d.say("\nThe Claim was whole again after %s.", took)
	}
	return err
}

func (d *Demo) exec(ctx context.Context) error {
	const script = `echo "Hello from $HOSTNAME"`
	d.say("$ atoll exec %s -- sh -c '%s'", d.claim.Name, script)
	out, err := d.Fleet.Atoll(ctx, fleet.Hub, "exec", "--namespace", d.Namespace, d.claim.Name, "--", "sh", "-c", script)
	if err != nil {
		return err
	}
	d.say("%s", bytes.TrimSpace(out))
	if pod := d.claim.Status.Replicas[0].Pods[0].Name; !bytes.Contains(out, []byte(pod)) {
		return fmt.Errorf("the command did not run in %s", pod)
	}
	return nil
}

func (d *Demo) whole(lost int32) error {
	if s := d.claim.Status; s.Phase != atoll.ClaimBound || s.BoundReplicas != claimed || s.LostReplicas != lost {
		return fmt.Errorf("the Claim is %q with %d replicas and %d lost", s.Phase, s.BoundReplicas, s.LostReplicas)
	}
	return nil
}
