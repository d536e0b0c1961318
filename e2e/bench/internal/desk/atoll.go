package desk

import (
	"context"

	"k8s.io/apimachinery/pkg/util/rand"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
)

// Atoll returns a Desk for the Claims on a Pool, on the hub or on a member.
func Atoll(ctx context.Context, cluster *kube.Cluster, namespace, pool string) (*Desk, error) {
	return Open(ctx, "claim-"+rand.String(5), Kind[atoll.Claim]{
		Claims: kube.In[atoll.Claim](cluster, atoll.GroupVersion.String(), namespace, "claims"),
		New:    func(name string, replicas int) *atoll.Claim { return kube.NewClaim(name, pool, replicas) },
		Addresses: func(claim *atoll.Claim) (addresses []string) {
			for _, replica := range claim.Status.Replicas {
				if claim.Status.Phase == atoll.ClaimBound && len(replica.Pods) > 0 && replica.Pods[0].IP != "" {
					addresses = append(addresses, replica.Pods[0].IP)
				}
			}
			return addresses
		},
	})
}
