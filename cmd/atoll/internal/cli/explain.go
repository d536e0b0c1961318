package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/explain"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/internal/term"
)

// explanation is printed as a page, or as JSON or YAML.
type explanation interface {
	Write(*term.Page, time.Time)
}

// explainer explains the object of a name, from what was read of its namespace.
type explainer func(cmd *cobra.Command, cluster *source.Cluster, reading source.Reading, key client.ObjectKey) (explanation, error)

func newExplain() *cobra.Command {
	return group(&cobra.Command{Use: "explain", Short: "Say why a Pool or a Claim is as it is, and what to do next"},
		explainCommand("Pool", "Say why each member holds what it holds, or was passed over", explainPool),
		explainCommand("Claim", "Say what a Claim holds, or why it waits", explainClaim))
}

func explainCommand(kind, short string, run explainer) *cobra.Command {
	name := strings.ToLower(kind)
	cmd := &cobra.Command{Use: name + " NAME", Aliases: []string{name + "s"}, Short: short, Args: arguments(1, 1)}
	conn, out := addConnection(cmd), addOutput(cmd)
	cmd.ValidArgsFunction = conn.complete(kind, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, namespace, err := conn.open()
		if err != nil {
			return err
		}
		reading, err := cluster.Read(cmd.Context(), namespace)
		if err != nil {
			return err
		}
		e, err := run(cmd, cluster, reading, client.ObjectKey{Namespace: namespace, Name: args[0]})
		if err != nil {
			return err
		}
		return out.print(cmd.OutOrStdout(), e, func(page *term.Page) { e.Write(page, time.Now()) })
	}
	return cmd
}

func explainPool(cmd *cobra.Command, cluster *source.Cluster, reading source.Reading, key client.ObjectKey) (explanation, error) {
	if !reading.Hub {
		return nil, exitf(exitFailed, "this cluster is a member, and Pools are on the hub: point --kubeconfig or --context there")
	}
	pool, err := named("Pool", reading.Pools, key)
	if err != nil {
		return nil, err
	}
	if pool.Spec.Claims != nil && len(pool.Spec.Claims.Namespaces) > 0 {
		var claims atoll.ClaimList
		if err := cluster.List(cmd.Context(), &claims); apierrors.IsForbidden(err) {
			reading.Notes = append(reading.Notes, "The Claims of other namespaces are not shown, since you may not list them.")
		} else if err != nil {
			return nil, fmt.Errorf("list the Claims of all namespaces: %w", err)
		} else {
			reading.Claims = source.Pointers(claims.Items)
		}
	}
	// Without the right to read the namespace, its labels stay unknown and the planner says so where they matter.
	var namespace corev1.Namespace
	_ = cluster.Get(cmd.Context(), client.ObjectKey{Name: key.Namespace}, &namespace)
	gate := &source.Gate{Pools: reading.Pools, Namespace: func(string) labels.Set { return namespace.Labels }}
	return new(explain.OfPool(pool, reading.Objects, namespace.Labels, gate)), nil
}

func explainClaim(_ *cobra.Command, _ *source.Cluster, reading source.Reading, key client.ObjectKey) (explanation, error) {
	claim, err := named("Claim", reading.Claims, key)
	if err != nil {
		return nil, err
	}
	return new(explain.OfClaim(claim, reading.Objects)), nil
}

func named[T client.Object](kind string, objects []T, key client.ObjectKey) (found T, err error) {
	i := slices.IndexFunc(objects, func(o T) bool { return o.GetName() == key.Name })
	if i < 0 {
		return found, exitf(exitNotFound, "there is no %s %s in namespace %s: atoll status -A lists them all", kind, key.Name, key.Namespace)
	}
	return objects[i], nil
}
