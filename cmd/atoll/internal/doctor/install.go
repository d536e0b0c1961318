package doctor

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-helpers/auth/rbac/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
)

// leaderPatience is several of a leader's renewals.
const leaderPatience = 10 * time.Second

func (d *doctor) crds(shipped []client.Object) func(context.Context) (Finding, error) {
	return func(ctx context.Context) (Finding, error) {
		var missing, different []string
		for _, object := range shipped {
			want, ok := object.(*apiextensionsv1.CustomResourceDefinition)
			if !ok {
				continue
			}
			var got apiextensionsv1.CustomResourceDefinition
			switch err := d.client.Get(ctx, client.ObjectKeyFromObject(want), &got); {
			case client.IgnoreNotFound(err) != nil:
				return Finding{}, err
			case !apihelpers.IsCRDConditionTrue(&got, apiextensionsv1.Established):
				missing = append(missing, want.Name)
			case !equality.Semantic.DeepEqual(want.Spec.Versions, got.Spec.Versions):
				different = append(different, want.Name)
			}
		}
		if len(missing) > 0 {
			return verdict("", Fail, "not served", missing, d.mend()), nil
		}
		return verdict("all are served, and match this program's", Warn, "of another version than this program", different,
			"use the atoll that matches the install, or upgrade it"), nil
	}
}

func (d *doctor) rbac(shipped []client.Object) func(context.Context) (Finding, error) {
	return func(ctx context.Context) (Finding, error) {
		var faulty []string
		for _, object := range shipped {
			var err error
			whole := true
			switch want := object.(type) {
			case *rbacv1.ClusterRole:
				var got rbacv1.ClusterRole
				err = d.client.Get(ctx, client.ObjectKeyFromObject(want), &got)
				whole, _ = validation.Covers(got.Rules, want.Rules)
			case *rbacv1.ClusterRoleBinding:
				var got rbacv1.ClusterRoleBinding
				err = d.client.Get(ctx, client.ObjectKeyFromObject(want), &got)
				whole = got.RoleRef == want.RoleRef && len(got.Subjects) > 0
			}
			if client.IgnoreNotFound(err) != nil {
				return Finding{}, err
			}
			if !whole {
				faulty = append(faulty, object.GetObjectKind().GroupVersionKind().Kind+" "+object.GetName())
			}
		}
		return verdict("the cluster roles and their bindings are in place", Fail, "missing or incomplete", faulty, d.mend()), nil
	}
}

func (d *doctor) mend() string {
	return "run " + d.reinstall + ", or upgrade the chart if Helm installed Atoll"
}

// hub fails at once for a controller that is known to have stopped. One that seems to decide must be seen to renew its Lease.
func (d *doctor) hub(ctx context.Context) (Finding, error) {
	hub, err := d.client.ReadHub(ctx, d.namespace)
	if err != nil {
		return Finding{}, err
	}
	finding := Finding{Result: Fail, Message: hub.Message, Remedy: hub.Remedy}
	if hub.State != overview.HubNotDeciding {
		finding, err = d.leader(overview.HubLease, "hub")(ctx)
	}
	if finding.Result == Fail {
		finding.Message += ". Nothing fails over, hub Claims wait, and the checks below may be out of date"
	}
	return finding, err
}

// leader waits to see the leader's Lease change, so that it needs no agreement between clocks.
func (d *doctor) leader(lease, process string) func(context.Context) (Finding, error) {
	return func(ctx context.Context) (Finding, error) {
		key := client.ObjectKey{Namespace: d.namespace, Name: lease}
		remedy := fmt.Sprintf("start the %s, or see why it is stuck: kubectl -n %s logs deployment/atoll-%[1]s", process, d.namespace)
		var first, latest coordinationv1.Lease
		if err := d.client.Get(ctx, key, &first); apierrors.IsNotFound(err) {
			return Finding{Result: Fail, Remedy: remedy, Message: fmt.Sprintf("no %s has ever led here: there is no Lease %s", process, key)}, nil
		} else if err != nil {
			return Finding{}, err
		}
		err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, leaderPatience, false, func(context.Context) (bool, error) {
			latest = coordinationv1.Lease{}
			err := d.client.Get(ctx, key, &latest)
			return err == nil && latest.ResourceVersion != first.ResourceVersion && ptr.Deref(latest.Spec.HolderIdentity, "") != "", err
		})
		if wait.Interrupted(err) {
			return Finding{Result: Fail, Remedy: remedy, Message: fmt.Sprintf("no %s renewed the Lease %s in %s", process, key, leaderPatience)}, nil
		}
		return Finding{Result: OK, Message: ptr.Deref(latest.Spec.HolderIdentity, "") + " leads"}, err
	}
}
