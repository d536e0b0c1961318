package control

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
)

// Same reports whether two values would be stored alike. Most are identical, which is far quicker to find than
// that they are semantically equal.
func Same[T any](a, b *T) bool { return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b) }
