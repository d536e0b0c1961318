// Package restore puts Pools and Claims from a backup onto a hub, and gives each Claim the pods that it held.
//
// A restored Pool waits: the hub gives it no share, and binds none of its Claims. The steps that end that are these, and each
// can be repeated:
//
//  1. The Pool is annotated with its former UID, on which the members' agents carry on with its former shares.
//  2. Each Claim is given its former status, with routes that inherit what its former ones held.
//  3. Once the members have answered those, the annotations go, and what no Claim has inherited is released.
package restore

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictjson "sigs.k8s.io/json"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/manifest"
)

// Backup is a Pool and its Claims as they were.
type Backup struct {
	Pool   *atoll.Pool
	Claims []*atoll.Claim
}

const howToBackUp = "make the backup with kubectl get pools,claims --all-namespaces -o yaml"

// Read returns the backups in some documents, and passes over other kinds. Mistakes are reported together.
func Read(docs []manifest.Document) ([]*Backup, error) {
	var backups []*Backup
	var mistakes []error
	seen, pools := sets.New[string](), map[client.ObjectKey]*Backup{}
	decode := func(doc *manifest.Document, into client.Object) bool {
		switch err := strictjson.UnmarshalCaseSensitivePreserveInts(doc.JSON, into); {
		case err != nil:
			mistakes = append(mistakes, doc.Mistake("", err.Error()))
		case doc.APIVersion != atoll.GroupVersion.String():
			mistakes = append(mistakes, doc.Mistake("apiVersion", "an Atoll "+doc.Kind+" has "+atoll.GroupVersion.String()))
		case into.GetUID() == "" || into.GetNamespace() == "" || into.GetName() == "":
			mistakes = append(mistakes, doc.Mistake("metadata", "lacks the uid, namespace or name that the hub had for it: "+howToBackUp))
		case seen.Has(doc.Kind + client.ObjectKeyFromObject(into).String()):
			mistakes = append(mistakes, doc.Mistake("metadata.name", "an earlier document has this "+doc.Kind+" too: give one backup only"))
		default:
			seen.Insert(doc.Kind + client.ObjectKeyFromObject(into).String())
			return true
		}
		return false
	}
	for i := range docs {
		if pool := (&atoll.Pool{}); docs[i].Kind == "Pool" && decode(&docs[i], pool) {
			if pool.Status.ObservedGeneration == 0 {
				// The Claims would lack theirs too, and their pods would be released.
				mistakes = append(mistakes, docs[i].Mistake("status", "is missing: "+howToBackUp))
			}
			backups = append(backups, &Backup{Pool: pool})
			pools[client.ObjectKeyFromObject(pool)] = backups[len(backups)-1]
		}
	}
	for i := range docs {
		if claim := (&atoll.Claim{}); docs[i].Kind == "Claim" && decode(&docs[i], claim) {
			if b := pools[client.ObjectKey{Namespace: claim.GetPoolNamespace(), Name: claim.Spec.Pool}]; b != nil {
				b.Claims = append(b.Claims, claim)
			} else if len(claim.Status.Replicas) > 0 {
				mistakes = append(mistakes, docs[i].Mistake("spec.pool", "the backup lacks this Pool: "+howToBackUp))
			}
		}
	}
	return backups, errors.Join(mistakes...)
}

// members returns the members that had replicas of the Pool.
func (b *Backup) members() sets.Set[string] {
	members := sets.New[string]()
	for _, m := range b.Pool.Status.Members {
		if m.Ready+m.Claimed > 0 {
			members.Insert(m.Name)
		}
	}
	for _, claim := range b.Claims {
		for _, r := range claim.Status.Replicas {
			members.Insert(r.Member)
		}
	}
	return members
}

// status returns the status that carries a Claim's former one over to the Pool that is now on the hub.
func status(former, claim *atoll.Claim, pool *atoll.Pool) atoll.ClaimStatus {
	s := *former.Status.DeepCopy()
	// The first epoch is that of routes which the hub makes ahead of a status.
	epoch := max(claim.Status.Source.Epoch, 1) + 1
	s.ObservedGeneration, s.Source = 0, atoll.ClaimSource{UID: pool.UID, Epoch: epoch, Former: former.UID}
	for _, r := range s.Replicas {
		i := slices.IndexFunc(s.Source.Routes, func(route atoll.Route) bool { return route.Member == r.Member })
		if i < 0 {
			i, s.Source.Routes = len(s.Source.Routes), append(s.Source.Routes, atoll.Route{Member: r.Member, Since: epoch, Epoch: epoch})
		}
		s.Source.Routes[i].Replicas++
	}
	if s.Phase.Final() {
		s.ObservedGeneration = claim.Generation
	}
	return s
}
