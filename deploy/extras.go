package deploy

import (
	rbacv1 "k8s.io/api/rbac/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Extra is a part of Atoll that widens some rights, and so is off until an administrator turns it on.
type Extra struct {
	Name string
	// AgentFlag is what an agent must be started with to use it, if anything.
	AgentFlag string
	// hub and member name what each side needs besides Hub and Member. The first of each is a role.
	hub, member []string
}

// The extras.
var (
	Gateway = Extra{
		Name: "gateway", AgentFlag: "--gateway",
		hub:    []string{"generated/rbac/atoll-gateway", "files/gateway-account", "files/gateway-dial"},
		member: []string{"generated/rbac/atoll-agent-gateway", "files/agent-gateway"},
	}
	Delivery = Extra{
		Name: "delivery", AgentFlag: "--delivery",
		hub:    []string{"generated/rbac/atoll-hub-delivery", "files/hub-delivery"},
		member: []string{"generated/rbac/atoll-agent-delivery", "files/agent-delivery"},
	}
	// NodeLeases lets an agent see a dead node early. The agent finds out for itself whether it has the right.
	NodeLeases = Extra{Name: "node-leases", member: []string{"generated/rbac/atoll-agent-node-leases", "files/agent-node-leases"}}
)

// Hub returns what a hub needs for the Extra. The first, if there is one, is a role.
func (e Extra) Hub() []client.Object { return load(e.hub...) }

// Member returns what a member needs for the Extra. The first, if there is one, is a role.
func (e Extra) Member() []client.Object { return load(e.member...) }

// Widen adds to the roles among a hub's objects the rules that they gain by the Extra, and returns the objects.
func (e Extra) Widen(objects []client.Object) []client.Object {
	if len(e.hub) == 0 {
		return objects
	}
	var rights map[string][]rbacv1.PolicyRule
	text, err := files.ReadFile("chart/files/" + e.Name + "-rights.yaml")
	utilruntime.Must(err)
	utilruntime.Must(yaml.UnmarshalStrict(text, &rights))
	for _, object := range objects {
		if role, ok := object.(*rbacv1.ClusterRole); ok {
			role.Rules = append(role.Rules, rights[role.Name]...)
		}
	}
	return objects
}
