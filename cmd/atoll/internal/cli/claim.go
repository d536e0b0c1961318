package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/internal/term"
	"github.com/atoll-dev/atoll/pkg/client"
)

type claimOptions struct {
	name, members, onLoss string
	replicas, priority    int32
	ttl, idle             timeLimit
	together, preempt     bool
	poolNamespace, secret string
	values                []string
}

func newClaim() *cobra.Command {
	o := claimOptions{onLoss: string(atoll.OnLossRebind)}
	cmd := &cobra.Command{
		Use:   "claim POOL",
		Short: "Take replicas from a Pool, and print their addresses",
		Long: `Create a Claim, wait until it is Bound, and print its pods. It works on the hub and on a member.
Progress goes to standard error. If the wait times out or is interrupted, the Claim is released.`,
		Example: `  atoll claim sandboxes --replicas 4 --ttl 1h
  atoll claim sandboxes --pool-namespace platform --data task=42 --data-secret job-token
  atoll claim sandboxes -o json | jq -r '.status.replicas[].pods[].ip'`,
		Args: arguments(1, 1),
	}
	o.add(cmd)
	cmd.Flags().Var(&o.idle, "idle-timeout", "Give them back after this long without traffic through the gateway; 0 is never")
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

func (o *claimOptions) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.name, "name", "", "The Claim's name (default: the Pool's and a random suffix)")
	flags.Int32Var(&o.replicas, "replicas", 1, "How many replicas to hold")
	flags.Var(&o.ttl, "ttl", "Give them back this long after the first bind, such as 90s or 24h; 0 is never")
	flags.BoolVar(&o.together, "together", false, "Take all replicas at once from one member")
	flags.Int32Var(&o.priority, "priority", 0, "Higher is served first")
	flags.BoolVar(&o.preempt, "preempt", false, "Take replicas from Claims of lower priority if the Pool cannot grow")
	flags.StringVar(&o.onLoss, "on-loss", o.onLoss, "What a lost pod does to the Claim: Rebind or Fail")
	flags.StringVarP(&o.members, "member-selector", "l", "", "Use only members with these labels, such as region=eu")
	flags.StringVar(&o.poolNamespace, "pool-namespace", "", "The Pool's namespace, if it is not the Claim's")
	flags.StringArrayVar(&o.values, "data", nil, "A file for the pods, as KEY=VALUE; it may be repeated, and is no place for a secret")
	flags.StringVar(&o.secret, "data-secret", "", "A Secret in the Claim's namespace, labelled atoll.dev/deliver=true, whose keys become files too")
	_ = cmd.RegisterFlagCompletionFunc("on-loss", cobra.FixedCompletions([]string{"Rebind", "Fail"}, cobra.ShellCompDirectiveNoFileComp))
}

func (o *claimOptions) request(pool string) (client.Request, error) {
	r := client.Request{Name: o.name, Spec: atoll.ClaimSpec{
		Pool: pool, Replicas: &o.replicas, Together: o.together, Priority: o.priority, OnLoss: atoll.LossPolicy(o.onLoss),
		TTL: o.ttl.field(), IdleTimeout: o.idle.field(), PoolNamespace: o.poolNamespace,
	}}
	var err error
	if r.Spec.Data, err = o.data(); err != nil {
		return r, err
	}
	if o.preempt {
		r.Spec.PreemptionPolicy = atoll.PreemptLowerPriority
	}
	if o.members != "" {
		if r.Spec.MemberSelector, err = parseSelector(o.members); err != nil {
			return r, fmt.Errorf("--member-selector: %w", err)
		}
	}
	return r, nil
}

// data returns the Claim's data, or nil. Its errors quote no value.
func (o *claimOptions) data() (*atoll.ClaimData, error) {
	data := &atoll.ClaimData{SecretName: o.secret, Values: map[string]atoll.DataValue{}}
	for i, entry := range o.values {
		key, value, paired := strings.Cut(entry, "=")
		switch _, repeated := data.Values[key]; {
		case !paired || len(validation.IsConfigMapKey(key)) > 0:
			return nil, fmt.Errorf("--data number %d is not KEY=VALUE with a file name as its key: write it as in task=42", i+1)
		case repeated:
			return nil, fmt.Errorf("--data gives the key %s twice: leave one out", key)
		case !utf8.ValidString(value):
			return nil, fmt.Errorf("--data %s is not text in UTF-8: put it in a Secret, and name that in --data-secret", key)
		}
		data.Values[key] = atoll.DataValue(value)
	}
	if data.Empty() {
		return nil, nil
	}
	return data, nil
}

// poolClient returns the client of the namespace's Claims, and the Pool that a spec names unless it cannot be read, as on a member.
func poolClient(cmd *cobra.Command, conn *connection, spec *atoll.ClaimSpec) (*client.Client, *atoll.Pool, error) {
	cluster, namespace, err := conn.open()
	if err != nil {
		return nil, nil, err
	}
	key := types.NamespacedName{Namespace: cmp.Or(spec.PoolNamespace, namespace), Name: spec.Pool}
	// A Claim may wait for a Pool to appear, but at a prompt that is a typo.
	pool := &atoll.Pool{}
	if err := cluster.Get(cmd.Context(), key, pool); missing(err) {
		return nil, nil, exitf(exitNotFound, "there is no Pool %s in namespace %s: atoll status -A lists them all", key.Name, key.Namespace)
	} else if err != nil {
		pool = nil
	}
	claims, err := claimClient(cluster, namespace)
	return claims, pool, err
}

// tellProgress has a request say what it waits for, until stop is called. A warm Claim is Bound in a moment, and what
// it went through is then only noise.
func tellProgress(cmd *cobra.Command, request *client.Request) (stop func()) {
	var latest atomic.Pointer[string]
	request.Progress = func(s atoll.ClaimStatus) {
		if ready := meta.FindStatusCondition(s.Conditions, atoll.ConditionReady); ready != nil && s.Phase == atoll.ClaimPending {
			latest.Store(new(fmt.Sprintf("%d of %d bound. %s", s.BoundReplicas, request.Spec.GetReplicas(), term.Why(ready.Reason, ready.Message))))
		} else {
			latest.Store(nil)
		}
	}
	return tellEvery(cmd, 500*time.Millisecond, &latest)
}

func acquire(cmd *cobra.Command, conn *connection, request client.Request, timeout *timeLimit) (*client.Claim, error) {
	claims, _, err := poolClient(cmd, conn, &request.Spec)
	if err != nil {
		return nil, err
	}
	defer tellProgress(cmd, &request)()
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
