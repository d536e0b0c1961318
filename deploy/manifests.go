// Package deploy gives the atoll program the manifests that the Helm chart is made of. It is not part of Atoll's Go API.
package deploy

import (
	"bufio"
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"

	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/pkg/scheme"
)

// Names that the manifests fix.
const (
	// Namespace is where the hub and the agents run.
	Namespace = "atoll-system"
	// AgentName names the agent's Deployment and ServiceAccount on a member, and its account and binding on the hub.
	AgentName = "atoll-agent"
	// HostedAccount is the ServiceAccount of the hosted agent on the hub.
	HostedAccount = "atoll-hosted"
	// MemberRole is the ClusterRole that an agent is given in its member's hub namespace.
	MemberRole = "atoll-member"
	// Image is the name under which `make image` writes the image.
	Image = "localhost/atoll:dev"
)

//go:embed chart/files chart/generated
var files embed.FS

// Hub returns what a hub needs before `atoll hub` can run, in the order to apply it.
func Hub() []client.Object {
	return load(
		"files/namespace",
		"generated/crds/atoll.dev_pools",
		"generated/crds/atoll.dev_claims",
		"generated/crds/atoll.dev_members",
		"generated/crds/work.atoll.dev_poolshards",
		"generated/crds/work.atoll.dev_claimroutes",
		"generated/crds/work.atoll.dev_memberreports",
		"generated/crds/work.atoll.dev_accesspoints",
		"generated/rbac/atoll-hub",
		"generated/rbac/atoll-member",
		"generated/rbac/atoll-hosted",
		"files/hub-account",
		"files/hosted-account",
		"files/user-roles",
		"files/pool-role",
		"files/member-guard",
	)
}

// Member returns what a member needs before `atoll agent` can serve it, in the order to apply it.
func Member() []client.Object {
	return load(
		"files/namespace",
		"generated/crds/work.atoll.dev_shares",
		"generated/crds/work.atoll.dev_ledgers",
		"generated/crds/atoll.dev_claims",
		"generated/rbac/atoll-agent",
		"files/agent-account",
		"files/user-roles",
	)
}

// Agent returns the agent's Deployment, without an image or a hub credential.
func Agent() *appsv1.Deployment {
	agent, _ := load("files/agent")[0].(*appsv1.Deployment)
	return agent
}

// Scheme knows every kind in the manifests, and Atoll's own.
func Scheme() *runtime.Scheme {
	s := scheme.New()
	utilruntime.Must(apiextensionsv1.AddToScheme(s))
	return s
}

// Decode reads a stream of YAML documents, and refuses fields that their kinds do not have.
func Decode(s *runtime.Scheme, stream []byte) ([]client.Object, error) {
	decoder := serializer.NewCodecFactory(s, serializer.EnableStrict).UniversalDeserializer()
	reader := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(stream)))
	var objects []client.Object
	for {
		doc, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}
		if content, err := yaml.ToJSON(doc); err == nil && string(content) == "null" {
			continue
		}
		decoded, kind, err := decoder.Decode(doc, nil, nil)
		if err != nil {
			return nil, err
		}
		object, ok := decoded.(client.Object)
		if !ok {
			return nil, fmt.Errorf("a %s is not an object", kind.Kind)
		}
		objects = append(objects, object)
	}
}

// load panics on a mistake, since the files are part of the program.
func load(names ...string) []client.Object {
	s := Scheme()
	var all []client.Object
	for _, name := range names {
		stream, err := files.ReadFile("chart/" + name + ".yaml")
		utilruntime.Must(err)
		objects, err := Decode(s, stream)
		utilruntime.Must(err)
		all = append(all, objects...)
	}
	return all
}
