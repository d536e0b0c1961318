package revision

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation"
)

// template is a checked pod template.
type template struct {
	// path is the field that it came from.
	path string
	spec *corev1.PodTemplateSpec
	// stored is its canonical JSON, byte for byte as an API server returns it.
	stored []byte
	// digest is the same for templates that differ only in how they are written.
	digest [sha256.Size]byte
}

func parseTemplate(path string, raw []byte, grouped bool) (*template, error) {
	object, err := parseObject(path, raw)
	if err != nil {
		return nil, err
	}
	return newTemplate(path, object, grouped)
}

func newTemplate(path string, object map[string]any, grouped bool) (*template, error) {
	spec, err := decodeStrictly[corev1.PodTemplateSpec](path, object)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkMetadata(path+".metadata", spec), checkPod(path+".spec", &spec.Spec, grouped)); err != nil {
		return nil, err
	}
	stored, err := json.Marshal(canonical(reflect.ValueOf(spec), readable))
	if err != nil {
		return nil, faultf(path, "%v", err)
	}
	hashed, err := json.Marshal(canonical(reflect.ValueOf(spec), decimal))
	if err != nil {
		return nil, faultf(path, "%v", err)
	}
	// Reading the stored form back gives the hub exactly the template that an agent will have.
	t := &template{path: path, spec: &corev1.PodTemplateSpec{}, stored: stored, digest: sha256.Sum256(hashed)}
	if err := json.Unmarshal(stored, t.spec); err != nil {
		return nil, faultf(path, "%v", err)
	}
	return t, nil
}

func (t *template) patched(o override, grouped bool) (*template, error) {
	object, err := parseObject(t.path, t.stored)
	if err != nil {
		return nil, err
	}
	if object, err = merge(object, o.patch); err != nil {
		// The library's own message depends on the order in which it happens to visit a map.
		if cause := checkTypes(o.path, o.patch, reflect.TypeFor[corev1.PodTemplateSpec]()); cause != nil {
			return nil, cause
		}
		return nil, faultf(o.path, "does not apply to %s: give each list entry its merge key, such as name, "+
			"and check any $ directives", t.path)
	}
	out, err := newTemplate(t.path, object, grouped)
	if err != nil {
		return nil, faultf(o.path, "once it is applied, %v", err)
	}
	return out, nil
}

func merge(original, patch map[string]any) (merged map[string]any, err error) {
	defer func() {
		// The library panics on some malformed patches, such as an object given as a merge key.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed patch: %v", cause)
		}
	}()
	return strategicpatch.StrategicMergeMapPatch(original, runtime.DeepCopyJSON(patch), corev1.PodTemplateSpec{})
}

func checkMetadata(path string, t *corev1.PodTemplateSpec) error {
	switch {
	case t.Name != "":
		return faultf(path+".name", "Atoll names the pods: remove it")
	case t.Namespace != "":
		return faultf(path+".namespace", "pods run in the Pool's namespace: remove it")
	case len(t.OwnerReferences) > 0:
		return faultf(path+".ownerReferences", "Atoll owns the pods: remove it")
	}
	return checkMarks(path, &t.ObjectMeta)
}

// checkMarks checks the labels and annotations of a template.
func checkMarks(path string, t *metav1.ObjectMeta) error {
	if err := checkLabels(path+".labels", t.Labels); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		if reserved(key) {
			return faultf(path+".labels", "the key %q belongs to Atoll: use another prefix", key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(t.Annotations)) {
		if err := checkKey(path+".annotations", key, strings.ToLower(key)); err != nil {
			return err
		}
		if reserved(strings.ToLower(key)) {
			return faultf(path+".annotations", "the key %q belongs to Atoll: use another prefix", key)
		}
	}
	return nil
}

func reserved(key string) bool {
	return strings.HasPrefix(key, "atoll.dev/") || strings.Contains(key, ".atoll.dev/")
}

func checkLabels(path string, labels map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if err := checkKey(path, key, key); err != nil {
			return err
		}
		if len(validation.IsValidLabelValue(labels[key])) > 0 {
			return faultf(path+"["+key+"]", "%q is not a label value: use at most 63 letters, digits, '-', '_' and '.', "+
				"with a letter or digit at each end", labels[key])
		}
	}
	return nil
}

func checkKey(path, written, key string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return faultf(path, "%q is not a valid key: use one such as team or example.com/team", written)
	}
	return nil
}

func checkPod(path string, pod *corev1.PodSpec, grouped bool) error {
	switch {
	case len(pod.Containers) == 0:
		return faultf(path+".containers", "a pod needs a container: add one")
	case grouped && pod.Hostname != "":
		return faultf(path+".hostname", "Atoll sets the hostnames in a group: remove it")
	case grouped && pod.Subdomain != "":
		return faultf(path+".subdomain", "Atoll sets the subdomain in a group: remove it")
	}
	return cmp.Or(checkContainers(path+".initContainers", pod.InitContainers), checkContainers(path+".containers", pod.Containers))
}

func checkContainers(path string, containers []corev1.Container) error {
	for i := range containers {
		switch c := &containers[i]; {
		case c.Name == "":
			return faultf(fmt.Sprintf("%s[%d].name", path, i), "a container needs a name: set it")
		case c.Image == "":
			return faultf(fmt.Sprintf("%s[%d].image", path, i), "container %q needs an image: set it", c.Name)
		}
	}
	return nil
}

// sameAsUnset lists the optional structs that mean nothing while they are empty. Any other, such as a label selector or
// an emptyDir, means something by being there.
var sameAsUnset = map[reflect.Type]bool{
	reflect.TypeFor[*corev1.Affinity]():             true,
	reflect.TypeFor[*corev1.NodeAffinity]():         true,
	reflect.TypeFor[*corev1.PodAffinity]():          true,
	reflect.TypeFor[*corev1.PodAntiAffinity]():      true,
	reflect.TypeFor[*corev1.PodSecurityContext]():   true,
	reflect.TypeFor[*corev1.SecurityContext]():      true,
	reflect.TypeFor[*corev1.Capabilities]():         true,
	reflect.TypeFor[*corev1.Lifecycle]():            true,
	reflect.TypeFor[*corev1.PodDNSConfig]():         true,
	reflect.TypeFor[*corev1.ResourceRequirements](): true,
}

// canonical turns a value into maps, lists and scalars that hold only the fields that are set. Unlike the value's own
// JSON, that stays the same when a release of Kubernetes adds a field, reorders fields or changes an omitempty tag.
func canonical(v reflect.Value, quantity func(resource.Quantity) string) any {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		return canonical(v.Elem(), quantity)
	case v.Type() == quantityType:
		q, _ := reflect.TypeAssert[resource.Quantity](v)
		return quantity(q)
	case decodesItself(v.Type()):
		return v.Interface()
	case kind == reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = canonical(v.Index(i), quantity)
		}
		return list
	case kind == reflect.Map:
		object := make(map[string]any, v.Len())
		for key, value := range v.Seq2() {
			object[key.String()] = canonical(value, quantity)
		}
		return object
	case kind == reflect.Struct:
		return canonicalFields(v, quantity)
	}
	return v.Interface()
}

func canonicalFields(v reflect.Value, quantity func(resource.Quantity) string) map[string]any {
	object := map[string]any{}
	for i := range v.NumField() {
		field := v.Field(i)
		if field.IsZero() || (field.Kind() == reflect.Slice && field.Len() == 0) {
			continue
		}
		value := canonical(field, quantity)
		inner, isObject := value.(map[string]any)
		switch name := jsonName(v.Type().Field(i)); {
		case name == "":
			maps.Copy(object, inner)
		case isObject && len(inner) == 0 && (field.Kind() != reflect.Pointer || sameAsUnset[field.Type()]):
		default:
			object[name] = value
		}
	}
	return object
}

// readable keeps a quantity's unit.
func readable(q resource.Quantity) string { return q.String() }

// decimal writes equal quantities, such as 1Ki and 1024, the same way.
func decimal(q resource.Quantity) string {
	if q.IsZero() {
		return "0"
	}
	digits, exponent := q.AsCanonicalBytes(nil)
	return fmt.Sprintf("%se%d", digits, exponent)
}
