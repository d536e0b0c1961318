package ocm

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Annotations on the Members that the adapter keeps.
const (
	// annotationCluster is the UID of the Member's ManagedCluster.
	annotationCluster = "ocm.atoll.dev/cluster-uid"
	// annotationCopied lists the label keys that were copied from the ManagedCluster.
	annotationCopied = "ocm.atoll.dev/copied-labels"
)

// maxCopiedLabels bounds what a cluster can put on its Member, and so into each of its PoolShards.
const maxCopiedLabels = 128

func adopted(member *atoll.Member) bool { return member.Annotations[annotationCluster] != "" }

func madeFor(member *atoll.Member, cluster *clusterv1.ManagedCluster) bool {
	return member.Annotations[annotationCluster] == string(cluster.UID)
}

// mirror returns the Member with its cluster's labels. It changes only the keys that it copied before, so a key that
// the administrator set first stays theirs.
func mirror(member *atoll.Member, cluster *clusterv1.ManagedCluster) *atoll.Member {
	member = member.DeepCopy()
	metav1.SetMetaDataLabel(&member.ObjectMeta, atoll.LabelMember, member.Name)
	for key := range strings.SplitSeq(member.Annotations[annotationCopied], ",") {
		delete(member.Labels, key)
	}
	var copied []string
	for _, key := range slices.Sorted(maps.Keys(cluster.Labels)) {
		if _, taken := member.Labels[key]; !taken && copyable(key) && len(copied) < maxCopiedLabels {
			member.Labels[key] = cluster.Labels[key]
			copied = append(copied, key)
		}
	}
	metav1.SetMetaDataAnnotation(&member.ObjectMeta, annotationCluster, string(cluster.UID))
	metav1.SetMetaDataAnnotation(&member.ObjectMeta, annotationCopied, strings.Join(copied, ","))
	return member
}

// A tool that finds its tracking label on a Member takes the Member for its own, and prunes it.
var (
	trackingKeys    = []string{"app.kubernetes.io/instance", "app.kubernetes.io/managed-by"}
	trackingDomains = []string{
		"argocd.argoproj.io", "toolkit.fluxcd.io", "helm.sh", "applyset.kubernetes.io", "objectset.rio.cattle.io", "kapp.k14s.io",
		"configsync.gke.io", "configmanagement.gke.io",
	}
)

// copyable leaves out Atoll's own keys, tracking labels, and the labels in which OCM shows each add-on's health, since
// those flap.
func copyable(key string) bool {
	under := func(domain string) bool { return strings.Contains("."+key, "."+domain+"/") }
	return !under("atoll.dev") && !slices.Contains(trackingKeys, key) && !slices.ContainsFunc(trackingDomains, under) &&
		!strings.HasPrefix(key, "feature.open-cluster-management.io/addon-")
}
