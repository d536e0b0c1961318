// Command fieldtables fills the field tables in docs/ from the CRDs, and so from the comments on the Go types.
//
// It replaces what stands between a line such as <!-- fields: Pool.spec --> and the next <!-- end -->.
package main

import (
	"fmt"
	"iter"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/deploy"
)

type schema = apiextensionsv1.JSONSchemaProps

var marked = regexp.MustCompile(`(?s)<!-- fields: (\w+)\.(\w+) -->\n.*?<!-- end -->`)

func main() {
	kinds := map[string]*schema{}
	for _, object := range deploy.Hub() {
		if crd, ok := object.(*apiextensionsv1.CustomResourceDefinition); ok {
			kinds[crd.Spec.Names.Kind] = crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		}
	}
	for _, path := range os.Args[1:] {
		if err := fill(path, kinds); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", path, err)
			os.Exit(1)
		}
	}
}

func fill(path string, kinds map[string]*schema) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	filled := marked.ReplaceAllStringFunc(string(page), func(block string) string {
		m := marked.FindStringSubmatch(block)
		kind := kinds[m[1]]
		if kind == nil || kind.Properties[m[2]].Type == "" {
			err = fmt.Errorf("no CRD has %s.%s", m[1], m[2])
			return block
		}
		table := []string{"| Field | Type | Default | Meaning |", "|---|---|---|---|"}
		if m[2] == "status" {
			table = []string{"| Field | Type | Meaning |", "|---|---|---|"}
		}
		for name, t := range fields(deploy.Scheme().KnownTypes(atoll.GroupVersion)[m[1]]) {
			if name == m[2] {
				table = append(table, rows("", kind.Properties[name], t, name != "status")...)
			}
		}
		return fmt.Sprintf("<!-- fields: %s.%s -->\n%s\n<!-- end -->", m[1], m[2], strings.Join(table, "\n"))
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(filled), 0o644)
}

// fields yields the JSON name and the element type of each field of a struct. The schema has lost their order.
func fields(t reflect.Type) iter.Seq2[string, reflect.Type] {
	return func(yield func(string, reflect.Type) bool) {
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			inner := field.Type
			for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
				inner = inner.Elem()
			}
			if !yield(name, inner) {
				return
			}
		}
	}
}

// rows lists an object's fields, each followed by its own.
func rows(prefix string, object schema, t reflect.Type, defaults bool) (table []string) {
	for name, fieldType := range fields(t) {
		field := object.Properties[name]
		cells := []string{"`" + prefix + name + "`", typeName(field)}
		if defaults {
			cells = append(cells, defaultValue(field, slices.Contains(object.Required, name)))
		}
		table = append(table, "| "+strings.Join(append(cells, meaning(name, field)), " | ")+" |")
		inner, step := field, "."
		if field.Items != nil {
			inner, step = *field.Items.Schema, "[]."
		}
		// Selectors and conditions are Kubernetes' own, and source is Atoll's bookkeeping.
		if len(inner.Properties) > 0 && fieldType.PkgPath() == t.PkgPath() && name != "source" {
			table = append(table, rows(prefix+name+step, inner, fieldType, defaults)...)
		}
	}
	return table
}

func isSelector(s schema) bool { return s.Properties["matchLabels"].Type != "" }

func typeName(s schema) string {
	isDuration := func(r apiextensionsv1.ValidationRule) bool { return strings.HasPrefix(r.Message, "must be a duration") }
	switch {
	case len(s.Enum) > 0:
		var values []string
		for _, value := range s.Enum {
			values = append(values, code(value))
		}
		return strings.Join(values, ", ")
	case s.Items != nil:
		return "list"
	case s.XIntOrString:
		return "number or percentage"
	case isSelector(s):
		return "label selector"
	case s.AdditionalProperties != nil:
		return "map"
	case s.Format == "date-time":
		return "time"
	case slices.ContainsFunc(s.XValidations, isDuration):
		return "duration"
	case s.Minimum != nil && s.Maximum != nil:
		return fmt.Sprintf("%.0f to %.0f", *s.Minimum, *s.Maximum)
	case s.Minimum != nil:
		return fmt.Sprintf("%.0f or more", *s.Minimum)
	}
	return s.Type
}

func defaultValue(s schema, required bool) string {
	switch {
	case required:
		return "required"
	case s.Default == nil || s.Type == "object" || string(s.Default.Raw) == `""`:
		return ""
	}
	return code(*s.Default)
}

func code(value apiextensionsv1.JSON) string { return "`" + strings.Trim(string(value.Raw), `"`) + "`" }

// meaning is the field's comment, with its Go name spelled as in YAML.
func meaning(name string, s schema) string {
	words := strings.Fields(strings.ReplaceAll(s.Description, "|", `\|`))
	if len(words) > 0 && strings.EqualFold(words[0], name) {
		words[0] = "`" + name + "`"
	}
	return strings.Join(words, " ")
}
