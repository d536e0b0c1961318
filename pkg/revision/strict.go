package revision

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	strictjson "sigs.k8s.io/json"
)

func parseObject(path string, raw []byte) (map[string]any, error) {
	var object map[string]any
	duplicates, err := strictjson.UnmarshalStrict(raw, &object, strictjson.DisallowDuplicateFields)
	if err != nil || object == nil {
		return nil, faultf(path, "must be an object, with metadata and spec as in a pod")
	}
	return object, firstField(path, duplicates, "duplicate field: remove one")
}

func decodeStrictly[T any](path string, object map[string]any) (*T, error) {
	if err := checkTypes(path, object, reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	raw, err := json.Marshal(object)
	if err != nil {
		return nil, faultf(path, "%v", err)
	}
	t := new(T)
	unknown, err := strictjson.UnmarshalStrict(raw, t, strictjson.DisallowUnknownFields)
	if err != nil {
		return nil, faultf(path, "%v", err)
	}
	return t, firstField(path, unknown, "unknown field: correct its spelling or indentation, or remove it")
}

func firstField(path string, errs []error, remedy string) error {
	if len(errs) == 0 {
		return nil
	}
	if field, ok := errors.AsType[strictjson.FieldError](errs[0]); ok {
		path += "." + field.FieldPath()
	}
	return faultf(path, "%s", remedy)
}

// checkTypes finds the first value that does not fit its field. The decoder would too, but without the full path.
func checkTypes(path string, value any, t reflect.Type) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	switch {
	case isList && t.Kind() == reflect.Slice:
		for i, item := range list {
			if err := checkTypes(fmt.Sprintf("%s[%d]", path, i), item, t.Elem()); err != nil {
				return err
			}
		}
	case isObject && (t.Kind() == reflect.Map || t.Kind() == reflect.Struct) && !decodesItself(t):
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if inner := fieldType(t, key); inner != nil {
				if err := checkTypes(path+"."+key, object[key], inner); err != nil {
					return err
				}
			}
		}
	case value != nil:
		raw, err := json.Marshal(value)
		if err != nil || (t == quantityType && hugeExponent.Match(raw)) ||
			json.Unmarshal(raw, reflect.New(t).Interface()) != nil {
			return faultf(path, "%.80s does not fit here: write %s", raw, describe(t))
		}
	}
	return nil
}

var (
	quantityType = reflect.TypeFor[resource.Quantity]()
	// hugeExponent matches quantities such as 1e-999999999, which take minutes to parse or add.
	hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9][0-9]{2}`)
)

func decodesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// fieldType returns the type of what a map or struct holds under a JSON key, or nil if it has no such field.
func fieldType(t reflect.Type, key string) reflect.Type {
	if t.Kind() == reflect.Map {
		return t.Elem()
	}
	for i := range t.NumField() {
		switch f := t.Field(i); jsonName(f) {
		case "":
			if inner := fieldType(f.Type, key); inner != nil {
				return inner
			}
		case key:
			return f.Type
		}
	}
	return nil
}

// jsonName is empty for an inlined struct.
func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	if f.Anonymous {
		return name
	}
	return cmp.Or(name, f.Name)
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == quantityType:
		return "a quantity, such as 100m or 64Mi"
	case t == reflect.TypeFor[intstr.IntOrString]():
		return "a whole number or a string"
	case decodesItself(t):
		return "a valid " + t.Name()
	case kind == reflect.String:
		return "a string, in quotes"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Map || kind == reflect.Struct:
		return "an object"
	}
	return fmt.Sprintf("a whole number of at most %d bits", t.Bits())
}
