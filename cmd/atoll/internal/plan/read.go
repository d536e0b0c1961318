package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictjson "sigs.k8s.io/json"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/manifest"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/pkg/schedule"
)

// Reader turns documents into Pools, and refuses what the hub's API server or the hub itself would.
type Reader struct {
	Hub client.Client
	// Namespace is for Pools that name none. If Enforce is set, they may name no other.
	Namespace string
	Enforce   bool
	// Warn is told of what is skipped.
	Warn func(format string, args ...any)

	gaps map[*atoll.Pool][]Gap
}

// Pools returns the Pools among docs. Mistakes in them are reported together, each as a *manifest.Mistake.
func (r *Reader) Pools(ctx context.Context, docs []manifest.Document) ([]*atoll.Pool, error) {
	var pools []*atoll.Pool
	var mistakes []*manifest.Mistake
	r.gaps = map[*atoll.Pool][]Gap{}
	for i := range docs {
		doc := &docs[i]
		ours := strings.HasPrefix(doc.APIVersion, atoll.GroupVersion.Group)
		switch {
		case doc.Kind == "Claim" || doc.Kind == "Member" || doc.Kind != "Pool" && !ours:
			r.Warn("%v", doc.Mistake("", "skipped, since it is a "+doc.Kind))
			continue
		case doc.Kind != "Pool":
			mistakes = append(mistakes, doc.Mistake("kind", fmt.Sprintf("Atoll has no kind %q: write Pool", doc.Kind)))
			continue
		case doc.APIVersion != atoll.GroupVersion.String():
			mistakes = append(mistakes, doc.Mistake("apiVersion", "an Atoll Pool has "+atoll.GroupVersion.String()))
			continue
		}
		pool, found, err := r.pool(ctx, doc)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 && slices.ContainsFunc(pools, func(p *atoll.Pool) bool { return p.Namespace == pool.Namespace && p.Name == pool.Name }) {
			found = append(found, doc.Mistake("metadata.name", "an earlier document has this Pool too: remove or rename one"))
		}
		slices.SortStableFunc(found, func(a, b *manifest.Mistake) int { return a.Line - b.Line })
		pools, mistakes = append(pools, pool), append(mistakes, found...)
	}
	var all []error
	for _, m := range mistakes {
		all = append(all, m)
	}
	return pools, errors.Join(all...)
}

func (r *Reader) pool(ctx context.Context, doc *manifest.Document) (*atoll.Pool, []*manifest.Mistake, error) {
	pool := &atoll.Pool{}
	unknown, undecodable := strictjson.UnmarshalStrict(doc.JSON, pool)
	var mistakes []*manifest.Mistake
	for _, err := range unknown {
		if f, ok := errors.AsType[strictjson.FieldError](err); ok {
			mistakes = append(mistakes, doc.Mistake(f.FieldPath(), "unknown field: correct its spelling or indentation, or remove it"))
		}
	}
	if r.Enforce && pool.Namespace != "" && pool.Namespace != r.Namespace {
		mistakes = append(mistakes, doc.Mistake("metadata.namespace", "differs from --namespace "+r.Namespace+": leave one out"))
	}
	if undecodable == nil && pool.Name == "" {
		mistakes = append(mistakes, doc.Mistake("metadata.name", "is missing: name the Pool"))
	}
	if len(mistakes) > 0 {
		return pool, mistakes, nil
	}
	pool.Namespace = cmp.Or(pool.Namespace, r.Namespace)
	mistakes, err := r.dryRun(ctx, doc, pool.Namespace)
	if apierrors.IsForbidden(err) {
		if r.gaps[pool], err = []Gap{gap(Rules, err)}, nil; undecodable == nil {
			mistakes, err = schemaMistakes(doc, pool)
		}
	}
	switch {
	case err != nil || len(mistakes) > 0:
		return pool, mistakes, err
	case undecodable != nil:
		return pool, []*manifest.Mistake{decodingMistake(doc, undecodable)}, nil
	}
	return pool, hubMistakes(doc, &pool.Spec), nil
}

// dryRun has the API server apply the CRD's own rules. It sends the document as written, since the mistake may be one
// that a typed Pool cannot hold.
func (r *Reader) dryRun(ctx context.Context, doc *manifest.Document, namespace string) ([]*manifest.Mistake, error) {
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(doc.JSON); err != nil {
		return []*manifest.Mistake{doc.Mistake("", err.Error())}, nil
	}
	if object.SetNamespace(namespace); object.GetNamespace() == "" {
		return []*manifest.Mistake{doc.Mistake("metadata", "must be an object with the Pool's name")}, nil
	}
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	err := r.Hub.Create(ctx, object, client.DryRunAll)
	var status apierrors.APIStatus
	switch {
	case err == nil || apierrors.IsAlreadyExists(err):
		return nil, nil
	case apierrors.IsNotFound(err) && namespace != metav1.NamespaceDefault:
		r.Warn("The hub has no namespace %s yet.", namespace)
		return r.dryRun(ctx, doc, metav1.NamespaceDefault)
	case apierrors.IsBadRequest(err):
		return []*manifest.Mistake{decodingMistake(doc, cmp.Or(strictjson.UnmarshalCaseSensitivePreserveInts(doc.JSON, &atoll.Pool{}), err))}, nil
	case !apierrors.IsInvalid(err) || !errors.As(err, &status) || status.Status().Details == nil:
		return nil, err
	}
	var mistakes []*manifest.Mistake
	for _, cause := range status.Status().Details.Causes {
		// These two only follow from another cause. The second is the scale subresource's own look at spec.replicas.
		if strings.Contains(cause.Message, "rules were not checked") || strings.HasPrefix(cause.Field, ".") {
			continue
		}
		cause.Field = strings.TrimPrefix(cause.Field, "<nil>")
		mistakes = append(mistakes, doc.Mistake(cause.Field, strings.Replace(cause.Message, cause.Field+" in body ", "", 1)))
	}
	if len(mistakes) == 0 {
		return nil, err
	}
	return mistakes, nil
}

func decodingMistake(doc *manifest.Document, err error) *manifest.Mistake {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return doc.Mistake(wrong.Field, fmt.Sprintf("must be of type %s, not %s", wrong.Type.Kind(), wrong.Value))
	}
	return doc.Mistake("", err.Error())
}

// hubMistakes finds what the hub would report as InvalidTemplate, InvalidSchedule or InvalidPlacement, and a mount that members would refuse.
func hubMistakes(doc *manifest.Document, spec *atoll.PoolSpec) (mistakes []*manifest.Mistake) {
	set, err := revision.Compile(spec)
	if err == nil {
		err = set.CheckMounts()
	}
	_, scheduleErr := schedule.Parse(spec.Schedules)
	for _, err := range []error{err, scheduleErr} {
		if err != nil {
			path, message, _ := strings.Cut(err.Error(), ": ")
			mistakes = append(mistakes, doc.Mistake(path, message))
		}
	}
	placement, options := field.NewPath("spec", "placement"), metav1validation.LabelSelectorValidationOptions{}
	faults := metav1validation.ValidateLabelSelector(spec.Placement.MemberSelector, options, placement.Child("memberSelector"))
	for i, p := range spec.Placement.Preferences {
		faults = append(faults, metav1validation.ValidateLabelSelector(p.Selector, options, placement.Child("preferences").Index(i).Child("selector"))...)
	}
	for _, fault := range faults {
		mistakes = append(mistakes, doc.Mistake(fault.Field, fault.ErrorBody()))
	}
	return mistakes
}
