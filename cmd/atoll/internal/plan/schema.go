package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/manifest"
	"github.com/atoll-dev/atoll/deploy"
)

// specSchema returns the schema of a Pool's spec, from the CRD that this program carries.
var specSchema = sync.OnceValues(func() (*spec.Schema, error) {
	for _, object := range deploy.Hub() {
		if crd, ok := object.(*apiextensionsv1.CustomResourceDefinition); ok && crd.Spec.Names.Kind == "Pool" {
			var schema spec.Schema
			text, err := json.Marshal(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
			if err != nil {
				return nil, err
			}
			return &schema, json.Unmarshal(text, &schema)
		}
	}
	return nil, errors.New("this program carries no CRD for Pools")
})

// schemaMistakes checks the metadata and each field's range, choices and pattern, for a user who may not have the hub
// do it. It leaves out the rules in CEL, which only an API server can run.
func schemaMistakes(doc *manifest.Document, pool *atoll.Pool) (mistakes []*manifest.Mistake, err error) {
	schema, err := specSchema()
	if err != nil {
		return nil, fmt.Errorf("read the schema of Pools: %w", err)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&pool.Spec)
	if err != nil {
		return nil, fmt.Errorf("check the Pool against its schema: %w", err)
	}
	for _, fault := range validation.ValidateObjectMeta(&pool.ObjectMeta, true, validation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		mistakes = append(mistakes, doc.Mistake(fault.Field, fault.ErrorBody()))
	}
	for _, fault := range validate.NewSchemaValidator(schema, nil, "spec", strfmt.Default).Validate(fields).Errors {
		path := "spec"
		if invalid, ok := errors.AsType[*openapierrors.Validation](fault); ok {
			path = invalid.Name
		}
		mistakes = append(mistakes, doc.Mistake(path, strings.TrimPrefix(fault.Error(), path+" in body ")))
	}
	return mistakes, nil
}
