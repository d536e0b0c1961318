package cli

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/internal/term"
	"github.com/atoll-dev/atoll/pkg/client"
)

type claimOptions struct {
	name, members, onLoss string
	replicas, priority    int32
	ttl                   timeLimit
	together, preempt     bool
}

func newClaim() *cobra.Command {
	var o claimOptions
	cmd := &cobra.Command{
		Use:   "claim POOL",
		Short: "Take replicas from a Pool, and print their addresses",
		Long: `Create a Claim, wait until it is Bound, and print its pods. It works on the hub and on a member.
Progress goes to standard error. If the wait times out or is interrupted, the Claim is released.`,
		Example: `  atoll claim sandboxes --replicas 4 --ttl 1h
  atoll claim sandboxes -o json | jq -r '.status.replicas[].pods[].ip'`,
		Args: arguments(1, 1),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.name, "name", "", "The Claim's name (default: the Pool's and a random suffix)")
	flags.Int32Var(&o.replicas, "replicas", 1, "How many replicas to hold")
	flags.Var(&o.ttl, "ttl", "Give them back this long after the first bind, such as 90s or 24h; 0 is never")
	flags.BoolVar(&o.together, "together", false, "Take all replicas at once from one member")
	flags.Int32Var(&o.priority, "priority", 0, "Higher is served first")
	flags.BoolVar(&o.preempt, "preempt", false, "Take replicas from Claims of lower priority if the Pool cannot grow")
	flags.StringVar(&o.onLoss, "on-loss", string(atoll.OnLossRebind), "What a lost pod does to the Claim: Rebind or Fail")
	flags.StringVarP(&o.members, "member-selector", "l", "", "Use only members with these labels, such as region=eu")
	_ = cmd.RegisterFlagCompletionFunc("on-loss", cobra.FixedCompletions([]string{"Rebind", "Fail"}, cobra.ShellCompDirectiveNoFileComp))
	conn, out, timeout := addConnection(cmd), addOutput(cmd), addTimeout(cmd, 5*time.Minute)
	cmd.ValidArgsFunction = conn.complete("Pool", 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := o.request(args[0])
		if err != nil {
			return exitError{exitInvalid, err}
		}
		claim, err := acquire(cmd, conn, request, timeout)
		if err != nil {
			return err
		}
		object := claim.Object()
		object.SetGroupVersionKind(atoll.GroupVersion.WithKind("Claim"))
		object.ManagedFields = nil
		if err := out.print(cmd.OutOrStdout(), object, func(page *term.Page) { writeClaim(page, object) }); err != nil {
			// Nobody has learnt its name, so nobody else would release it.
			return errors.Join(err, claim.Release(context.WithoutCancel(cmd.Context())))
		}
		return nil
	}
	return cmd
}

func (o *claimOptions) request(pool string) (client.Request, error) {
	r := client.Request{Name: o.name, Spec: atoll.ClaimSpec{
		Pool: pool, Replicas: &o.replicas, Together: o.together, Priority: o.priority, OnLoss: atoll.LossPolicy(o.onLoss),
	}}
	if o.ttl > 0 {
		r.Spec.TTL = &metav1.Duration{Duration: time.Duration(o.ttl)}
	}
	if o.preempt {
		r.Spec.PreemptionPolicy = atoll.PreemptLowerPriority
	}
	if o.members != "" {
		var err error
		if r.Spec.MemberSelector, err = parseSelector(o.members); err != nil {
			return r, fmt.Errorf("--member-selector: %w", err)
		}
	}
	return r, nil
}

func acquire(cmd *cobra.Command, conn *connection, request client.Request, timeout *timeLimit) (*client.Claim, error) {
	cluster, namespace, err := conn.open()
	if err != nil {
		return nil, err
	}
	// A Claim may wait for a Pool to appear, but at a prompt that is a typo. A member has no Pools to look at.
	err = cluster.Get(cmd.Context(), types.NamespacedName{Namespace: namespace, Name: request.Spec.Pool}, &atoll.Pool{})
	if missing(err) {
		return nil, exitf(exitNotFound, "there is no Pool %s in namespace %s: atoll status -A lists them all", request.Spec.Pool, namespace)
	}
	claims, err := claimClient(cluster, namespace)
	if err != nil {
		return nil, err
	}
	// A warm Claim is Bound in a moment, and what it went through is then only noise.
	var latest atomic.Pointer[string]
	stopTelling := tellEvery(cmd, 500*time.Millisecond, &latest)
	defer stopTelling()
	request.Progress = func(s atoll.ClaimStatus) {
		if ready := meta.FindStatusCondition(s.Conditions, atoll.ConditionReady); ready != nil && s.Phase == atoll.ClaimPending {
			latest.Store(new(fmt.Sprintf("%d of %d bound. %s", s.BoundReplicas, request.Spec.GetReplicas(), term.Why(ready.Reason, ready.Message))))
		}
	}
	ctx, cancel := timeout.context(cmd.Context())
	defer cancel()
	claim, err := claims.Acquire(ctx, request)
	if _, unbound := errors.AsType[*client.Error](err); unbound {
		return nil, exitf(exitNotInTime, "not bound: %w", err)
	}
	return claim, err
}

func writeClaim(page *term.Page, claim *atoll.Claim) {
	until := "it is released"
	if at := claim.Status.ExpiresAt; at != nil {
		until = at.Format(time.RFC3339)
	}
	page.Linef("Claim %s holds %s until %s", claim.Name, term.Count(claim.Status.BoundReplicas, "replica"), until)
	var rows []term.Row
	for _, replica := range claim.Status.Replicas {
		for _, pod := range replica.Pods {
			rows = append(rows, term.Row{pod.IP, replica.Member, pod.Name, pod.Role, replica.Name})
		}
	}
	page.Table("IP MEMBER POD ROLE REPLICA", rows)
}
