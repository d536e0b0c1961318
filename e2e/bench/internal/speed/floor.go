package speed

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	extensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/atoll-dev/atoll/e2e/bench/internal/desk"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
)

const floorGroup = "bench.atoll.dev"

// floor is the least that a claim can be: an object that is created, given a status, and watched.
type floor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Status            struct {
		Addresses []string `json:"addresses"`
	} `json:"status,omitzero"`
}

func floorSubject(ctx context.Context, cluster *kube.Cluster, namespace string) (*subject, error) {
	definitions := kube.In[extensions.CustomResourceDefinition](cluster, extensions.SchemeGroupVersion.String(), "", "customresourcedefinitions")
	err := definitions.Create(ctx, &extensions.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "floors." + floorGroup},
		Spec: extensions.CustomResourceDefinitionSpec{
			Group: floorGroup, Scope: extensions.NamespaceScoped, Names: extensions.CustomResourceDefinitionNames{Plural: "floors", Kind: "Floor"},
			Versions: []extensions.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Subresources: &extensions.CustomResourceSubresources{Status: &extensions.CustomResourceSubresourceStatus{}},
				Schema:       &extensions.CustomResourceValidation{OpenAPIV3Schema: &extensions.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			}},
		},
	})
	if err != nil {
		return nil, err
	}
	floors := kube.In[floor](cluster, floorGroup+"/v1", namespace, "floors")
	if err := kube.Poll(ctx, "the floor's CRD", 100*time.Millisecond, func() (bool, error) {
		_, err := floors.Count(ctx)
		return err == nil, nil
	}); err != nil {
		return nil, err
	}
	d, err := desk.Open(ctx, "floor", desk.Kind[floor]{
		Claims: floors,
		New: func(name string, _ int) *floor {
			return &floor{TypeMeta: metav1.TypeMeta{APIVersion: floorGroup + "/v1", Kind: "Floor"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
		},
		Addresses: func(f *floor) []string { return f.Status.Addresses },
		Serve: func(ctx context.Context, name string, replicas int) error {
			var served floor
			for i := range replicas {
				served.Status.Addresses = append(served.Status.Addresses, fmt.Sprintf("%s.%d", name, i))
			}
			patch, err := json.Marshal(served)
			if err != nil {
				return err
			}
			return floors.Patch(ctx, name+"/status", patch)
		},
	})
	return &subject{name: "floor", Desk: d}, err
}
