// Package setup installs Atoll on a hub or a member, and joins members to a hub.
package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/deploy"
)

// A cluster is a hub or a member by having one of these CRDs.
const (
	hubCRD    = "pools.atoll.dev"
	memberCRD = "shares.work.atoll.dev"
)

const (
	patience       = time.Minute
	pollInterval   = 50 * time.Millisecond
	requestTimeout = 30 * time.Second
)

// Cluster is a cluster to set up, reached as its administrator.
type Cluster struct {
	config    *rest.Config
	client    client.Client
	discovery *discovery.DiscoveryClient
}

// Connect prepares clients. It makes no request.
func Connect(config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	if config.Timeout == 0 {
		config.Timeout = requestTimeout
	}
	c, err := client.New(config, client.Options{Scheme: deploy.Scheme()})
	if err != nil {
		return nil, err
	}
	d, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Cluster{config: config, client: c, discovery: d}, nil
}

// Server is the address of the cluster's API server.
func (c *Cluster) Server() string { return c.config.Host }

// InstallHub installs or upgrades a hub's CRDs and RBAC, and returns once its kinds are served.
func (c *Cluster) InstallHub(ctx context.Context, extras Extras) error {
	if err := c.mustLack(ctx, memberCRD, "this cluster is a member, and cannot also be a hub since both would serve the same Claims: "+
		"point --kubeconfig at another cluster, or add --member to upgrade this one"); err != nil {
		return err
	}
	objects, err := c.withExtras(ctx, deploy.Hub(), extras, deploy.Extra.Hub)
	if err != nil {
		return err
	}
	return c.install(ctx, objects)
}

// InstallMember is InstallHub for a member.
func (c *Cluster) InstallMember(ctx context.Context, extras Extras) error {
	return c.installMember(ctx, extras, "this cluster is a hub, and cannot also be a member since both would serve the same Claims: "+
		"point --kubeconfig at another cluster, or leave out --member to upgrade this one")
}

func (c *Cluster) installMember(ctx context.Context, extras Extras, refusal string) error {
	if err := c.mustLack(ctx, hubCRD, refusal); err != nil {
		return err
	}
	if upgrade, err := c.hasCRD(ctx, memberCRD); err != nil {
		return err
	} else if !upgrade {
		extras.NodeLeases = cmp.Or(extras.NodeLeases, new(true))
	}
	objects, err := c.withExtras(ctx, deploy.Member(), extras, deploy.Extra.Member)
	if err != nil {
		return err
	}
	return c.install(ctx, objects)
}

func (c *Cluster) mustLack(ctx context.Context, crd, refusal string) error {
	found, err := c.hasCRD(ctx, crd)
	if found {
		return errors.New(refusal)
	}
	return err
}

func (c *Cluster) install(ctx context.Context, objects []client.Object) error {
	if err := c.apply(ctx, objects...); err != nil {
		return err
	}
	for _, object := range objects {
		if crd, ok := object.(*apiextensionsv1.CustomResourceDefinition); ok {
			if err := c.awaitServed(ctx, crd); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Cluster) hasCRD(ctx context.Context, name string) (bool, error) {
	err := c.client.Get(ctx, client.ObjectKey{Name: name}, &apiextensionsv1.CustomResourceDefinition{})
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the CRDs of %s: %w", c.config.Host, err)
	}
	return err == nil, nil
}

// apply applies objects on the server, in order, and fills them in from its answers.
func (c *Cluster) apply(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		fields, err := manifest(c.client.Scheme(), object)
		if err != nil {
			return err
		}
		body, err := json.Marshal(fields)
		if err != nil {
			return err
		}
		patch := client.RawPatch(types.ApplyPatchType, body)
		if err := c.client.Patch(ctx, object, patch, client.FieldOwner("atoll"), client.ForceOwnership); err != nil {
			return fmt.Errorf("applying %s %s: %w", fields.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

// awaitServed waits for discovery as well as for the CRD's condition, since clients go by discovery.
func (c *Cluster) awaitServed(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) error {
	if crd.DeletionTimestamp != nil {
		return fmt.Errorf("the CRD %s is being deleted: run this again when it is gone", crd.Name)
	}
	err := await(ctx, func(ctx context.Context) (bool, error) {
		if err := c.client.Get(ctx, client.ObjectKeyFromObject(crd), crd); err != nil {
			return false, err
		}
		if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
			return false, nil
		}
		_, lists, err := c.discovery.ServerGroupsAndResources()
		if err != nil && !discovery.IsGroupDiscoveryFailedError(err) && !apierrors.IsNotFound(err) {
			return false, err
		}
		return slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
			return list.GroupVersion == crd.Spec.Group+"/"+crd.Spec.Versions[0].Name &&
				slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == crd.Spec.Names.Plural })
		}), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the CRD %s to be served: %w", crd.Name, err)
	}
	return nil
}

func await(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, done)
}
