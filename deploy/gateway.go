package deploy

import (
	rbacv1 "k8s.io/api/rbac/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// HubGateway returns what a hub needs besides Hub before `atoll gateway` can run. The first is a ClusterRole.
func HubGateway() []client.Object {
	return load("generated/rbac/atoll-gateway", "files/gateway-account", "files/gateway-dial")
}

// MemberGateway returns what a member needs besides Member before its agent can serve the gateway. The first is a ClusterRole.
func MemberGateway() []client.Object {
	return load("generated/rbac/atoll-agent-gateway", "files/agent-gateway")
}

// WithGatewayRights gives people's roles among a hub's objects the rights to use the gateway, and returns the objects.
func WithGatewayRights(objects []client.Object) []client.Object {
	var rights map[string][]rbacv1.PolicyRule
	text, err := files.ReadFile("chart/files/gateway-rights.yaml")
	utilruntime.Must(err)
	utilruntime.Must(yaml.UnmarshalStrict(text, &rights))
	for _, object := range objects {
		if role, ok := object.(*rbacv1.ClusterRole); ok {
			role.Rules = append(role.Rules, rights[role.Name]...)
		}
	}
	return objects
}
