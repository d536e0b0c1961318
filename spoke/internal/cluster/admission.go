package cluster

import (
	"fmt"
	"path"
	"slices"

	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
)

// NotAdmitted returns nil if the agent may run pods in a namespace, which need not exist, and otherwise the obstacle.
// Creating a Pool is the right to create pods on the members, so each member says for itself where that holds.
func (m *Member) NotAdmitted(namespace string) *work.Obstacle {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, namespace) // The command line has refused bad ones.
		return matched
	}
	var remedy string
	switch obj := m.Namespaces.Get(control.Key{Name: namespace}); {
	case namespace == m.OwnNamespace, namespace == "atoll-system", matches("kube-*"), matches("open-cluster-management*"):
		remedy = "it belongs to the system, so use another namespace"
	case obj != nil && obj.Labels[atoll.LabelAdmit] == "true", slices.ContainsFunc(m.Admit, matches):
		return nil
	default:
		remedy = fmt.Sprintf("label it %s=true there, or add it to the agent's --admit-namespaces", atoll.LabelAdmit)
	}
	return NewObstacle(atoll.ReasonNamespaceNotAdmitted, fmt.Sprintf("namespace %s is not admitted on this member: %s", namespace, remedy), 0)
}

// NewObstacle returns an Obstacle that fits its schema.
func NewObstacle(reason, message string, ceiling int) *work.Obstacle {
	return &work.Obstacle{Reason: reason, Message: names.Clip(message, work.MaxMessageLength), Ceiling: ptr.To(work.Count(ceiling))}
}
