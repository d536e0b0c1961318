// Package lineage tells a Pool that was restored from a backup from a new one. A restore gives an object another UID and no
// status, and keeps its annotations.
//
// It is not part of Atoll's Go API.
package lineage

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Advice says what to do about a restored Pool.
const Advice = "the Pool was restored from a backup, so its Claims may have pods already, or have ended: run atoll restore -f BACKUP " +
	"to keep that, or remove the Pool's annotation " + atoll.AnnotationIdentity + " to bind them all afresh"

func prefix(pool *atoll.Pool) string { return pool.Namespace + "/" + pool.Name + "/" }

// Mark annotates a Pool with its present identity.
func Mark(pool *atoll.Pool) {
	metav1.SetMetaDataAnnotation(&pool.ObjectMeta, atoll.AnnotationIdentity, prefix(pool)+string(pool.UID))
	delete(pool.Annotations, atoll.AnnotationRestoring)
}

// Marked reports whether a Pool is annotated with its present identity.
func Marked(pool *atoll.Pool) bool {
	return pool.Annotations[atoll.AnnotationIdentity] == prefix(pool)+string(pool.UID)
}

// Restored reports whether a Pool is annotated as another of the same name. A copy under another name is a new Pool.
func Restored(pool *atoll.Pool) bool {
	return !Marked(pool) && strings.HasPrefix(pool.Annotations[atoll.AnnotationIdentity], prefix(pool))
}

// Restores returns the UID of the Pool whose shares a restored one is taking over, or "".
func Restores(pool *atoll.Pool) types.UID {
	if !Restored(pool) {
		return ""
	}
	return types.UID(pool.Annotations[atoll.AnnotationRestoring])
}
