package deploytest

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/atoll-dev/atoll/deploy"
)

// Install creates objects, such as deploy.Hub's, in a new cluster. It returns once their CRDs are served.
func Install(ctx context.Context, config *rest.Config, objects []client.Object) error {
	log.SetLogger(logr.Discard()) // Without a logger, controller-runtime prints a stack trace.
	c, err := client.New(config, client.Options{Scheme: deploy.Scheme()})
	if err != nil {
		return fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, object := range objects {
		if err := c.Create(ctx, object); err != nil {
			return fmt.Errorf("create %T %s: %w", object, object.GetName(), err)
		}
		if crd, ok := object.(*apiextensionsv1.CustomResourceDefinition); ok {
			crds = append(crds, crd)
		}
	}
	return envtest.WaitForCRDs(config, crds, envtest.CRDInstallOptions{MaxTime: 2 * time.Minute, PollInterval: 50 * time.Millisecond})
}
