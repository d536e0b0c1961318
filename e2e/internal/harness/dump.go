package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

const dumpedLogLines = 12

// Dump describes the scenario's objects on every cluster and, on the local fleet, what Atoll last logged about them.
func (e *Env) Dump() string {
	ctx, cancel := context.WithTimeout(e.Ctx, 20*time.Second)
	defer cancel()
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	list := func(c *Cluster, list client.ObjectList, namespace string) {
		if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil {
			line("%T: %v", list, err)
		}
	}
	line("== %s, namespace %s", time.Now().Format(time.TimeOnly), e.Namespace)
	var (
		members atoll.MemberList
		pools   atoll.PoolList
		shards  work.PoolShardList
	)
	list(e.Hub, &members, "")
	for _, m := range members.Items {
		line("Member %s %s %s", m.Name, compact(m.Spec), compact(m.Status))
	}
	list(e.Hub, &pools, e.Namespace)
	for _, p := range pools.Items {
		line("Pool %s %s", p.Name, compact(p.Status))
	}
	list(e.Hub, &shards, "")
	for _, s := range shards.Items {
		if s.Spec.Pool.Namespace == e.Namespace {
			line("PoolShard %s/%s generation=%d replicas=%d %s", s.Namespace, s.Name, s.Generation, s.Spec.Replicas, compact(s.Status))
		}
	}
	for _, c := range e.Clusters() {
		line("== %s", c.Name)
		var (
			claims atoll.ClaimList
			pods   corev1.PodList
			events corev1.EventList
		)
		list(c, &claims, e.Namespace)
		for _, claim := range claims.Items {
			line("Claim %s %s", claim.Name, compact(claim.Status))
		}
		list(c, &pods, e.Namespace)
		for _, p := range pods.Items {
			line("Pod %s %s ready=%t terminating=%t node=%s revision=%s claim=%s", p.Name, p.Status.Phase, Ready(&p),
				p.DeletionTimestamp != nil, p.Spec.NodeName, p.Labels[atoll.LabelRevision], p.Labels[atoll.LabelClaim])
		}
		list(c, &events, e.Namespace)
		for _, event := range events.Items {
			if event.Type == corev1.EventTypeWarning {
				line("Event %s %s: %s", event.InvolvedObject.Name, event.Reason, event.Message)
			}
		}
		if suite.local != nil {
			lines := e.LogLines(c, e.Namespace)
			line("%s", strings.Join(lines[max(0, len(lines)-dumpedLogLines):], "\n"))
		}
	}
	return out.String()
}

// LogLines returns the lines that the hub or an agent has logged with all the words. It needs the local fleet.
func (e *Env) LogLines(c *Cluster, words ...string) []string {
	e.T.Helper()
	data, err := os.ReadFile(e.Local().Log(c.Name))
	e.Must(err)
	return slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) })
	})
}

func compact[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(data)
}
