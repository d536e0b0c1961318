package cluster

import (
	"fmt"
	"path"
	"slices"
	"strings"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/obstacle"
)

// Admission says whether the agent may run pods in a namespace. Creating a Pool is the right to create pods on the
// members, so each member says for itself where that holds.
type Admission struct {
	namespace          string
	admitted, reserved bool
}

// Admission returns the Admission of a namespace, which need not exist.
func (m *Member) Admission(namespace string) Admission {
	if namespace == m.OwnNamespace || namespace == "atoll-system" ||
		strings.HasPrefix(namespace, "kube-") || strings.HasPrefix(namespace, "open-cluster-management") {
		return Admission{namespace: namespace, reserved: true}
	}
	obj := m.Namespaces.Get(control.Key{Name: namespace})
	return Admission{
		namespace: namespace,
		admitted: obj != nil && obj.Labels[atoll.LabelAdmit] == "true" || slices.ContainsFunc(m.Admit, func(pattern string) bool {
			matched, _ := path.Match(pattern, namespace) // CheckPatterns has refused bad ones.
			return matched
		}),
	}
}

// Obstacle returns nil for a namespace that is admitted, and otherwise says what to do about it.
func (a Admission) Obstacle(claimed int) *work.Obstacle {
	if a.admitted {
		return nil
	}
	return obstacle.NotAdmitted(a.namespace, a.reserved, claimed)
}

// CheckPatterns returns an error for the first pattern that cannot be used in Config.Admit.
func CheckPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a pattern: use a name, with * and ? as wildcards, such as team-*", pattern)
		}
	}
	return nil
}
