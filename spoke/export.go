package spoke

import (
	corev1 "k8s.io/api/core/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/hublink"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Config says which member an agent serves, and what it may do there.
type Config = cluster.Config

// CheckPatterns returns an error for the first pattern that cannot be used in Config.Admit.
func CheckPatterns(patterns []string) error { return cluster.CheckPatterns(patterns) }

// Summarize returns the node groups and omitted label keys that an agent would report for these nodes and pods.
func Summarize(nodes []*corev1.Node, pods []*corev1.Pod) ([]work.NodeGroup, []string) {
	return hublink.Summarize(nodes, pods)
}

// ReplicaName returns the name of a share's replica.
func ReplicaName(share *work.Share, serial int64) string {
	return replica.NewNamer(share).Replica(serial)
}

// PodName returns the name of a replica's first pod.
func PodName(share *work.Share, layout *revision.Layout, serial int64) string {
	return replica.NewNamer(share).Pod(layout, replica.Ref{Serial: serial})
}
