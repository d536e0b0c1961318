package revision

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
)

// DataVolume names the volume that holds a Claim's data in each pod.
const DataVolume = "atoll-claim-data"

// volume is a checked template of a PersistentVolumeClaim. Its fields are as in a pod's template.
type volume struct {
	claim  *corev1.PersistentVolumeClaimTemplate
	stored []byte
	digest [sha256.Size]byte
}

// withVolumes returns some volumes with those of a list added, ordered by name. The list's take the place of their namesakes.
func withVolumes(base []volume, path string, list []runtime.RawExtension) ([]volume, error) {
	own := map[string]volume{}
	for i := range list {
		at := fmt.Sprintf("%s.volumeClaimTemplates[%d]", path, i)
		v, err := parseVolume(at, list[i].Raw)
		if err != nil {
			return nil, err
		}
		if _, taken := own[v.claim.Name]; taken {
			return nil, faultf(at+".metadata.name", "another entry is named %q: rename one", v.claim.Name)
		}
		own[v.claim.Name] = v
	}
	for _, v := range base {
		if _, replaced := own[v.claim.Name]; !replaced {
			own[v.claim.Name] = v
		}
	}
	return slices.SortedFunc(maps.Values(own), func(a, b volume) int { return cmp.Compare(a.claim.Name, b.claim.Name) }), nil
}

func parseVolume(path string, raw []byte) (v volume, err error) {
	object, err := parseObject(path, raw)
	if err != nil {
		return v, faultf(path, "must be an object, with metadata and spec as in a PersistentVolumeClaim")
	}
	// As in a StatefulSet, an entry may be a whole PersistentVolumeClaim.
	whole, err := decodeStrictly[corev1.PersistentVolumeClaim](path, object)
	if err != nil {
		return v, err
	}
	if err := checkVolume(path, whole); err != nil {
		return v, err
	}
	v.claim = &corev1.PersistentVolumeClaimTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: whole.Name, Labels: whole.Labels, Annotations: whole.Annotations}, Spec: whole.Spec,
	}
	if v.stored, err = json.Marshal(canonical(reflect.ValueOf(v.claim), readable)); err != nil {
		return v, faultf(path, "%v", err)
	}
	hashed, err := json.Marshal(canonical(reflect.ValueOf(v.claim), decimal))
	v.digest = sha256.Sum256(hashed)
	return v, err
}

func checkVolume(path string, claim *corev1.PersistentVolumeClaim) error {
	switch {
	case len(validation.IsDNS1123Label(claim.Name)) > 0:
		return faultf(path+".metadata.name", "%q cannot name a volume: use at most 63 lower-case letters, digits and '-'", claim.Name)
	case claim.Name == DataVolume:
		return faultf(path+".metadata.name", "%q belongs to Atoll: use another name", claim.Name)
	case claim.Namespace != "":
		return faultf(path+".metadata.namespace", "volumes are made in the Pool's namespace: remove it")
	case len(claim.Finalizers)+len(claim.OwnerReferences) > 0:
		return faultf(path+".metadata", "Atoll owns the volumes: remove finalizers and ownerReferences")
	case claim.Spec.VolumeName != "":
		return faultf(path+".spec.volumeName", "each pod needs a volume of its own: remove it")
	case len(claim.Spec.AccessModes) == 0:
		return faultf(path+".spec.accessModes", "a volume needs an access mode: set one, such as ReadWriteOnce")
	case claim.Spec.Resources.Requests.Storage().Sign() <= 0:
		return faultf(path+".spec.resources.requests.storage", "a volume needs a size: set one, such as 1Gi")
	}
	return checkMarks(path+".metadata", &claim.ObjectMeta)
}
