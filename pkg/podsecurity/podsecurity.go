// Package podsecurity reads the labels by which a namespace sets its Pod Security. It is not part of Atoll's Go API.
package podsecurity

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

const (
	prefix  = "pod-security.kubernetes.io/"
	enforce = prefix + "enforce"
)

// levels are ordered from the laxest.
var levels = []string{"privileged", "baseline", "restricted"}

// Of returns the Pod Security labels among those of a namespace, or nil.
func Of(all map[string]string) (own map[string]string) {
	for key, value := range all {
		if strings.HasPrefix(key, prefix) {
			own = labels.Merge(own, labels.Set{key: value})
		}
	}
	return own
}

// With returns a namespace's labels with their Pod Security replaced.
func With(all, security map[string]string) map[string]string {
	all = maps.Clone(all)
	maps.DeleteFunc(all, func(key, _ string) bool { return strings.HasPrefix(key, prefix) })
	return labels.Merge(all, Of(security))
}

// Enforced returns the level that a namespace's labels enforce. Kubernetes' own default is the laxest.
func Enforced(all map[string]string) string { return cmp.Or(all[enforce], levels[0]) }

// Laxer returns the level that a member's namespace enforces if the hub's enforces a stricter one, and otherwise "".
func Laxer(member, hub map[string]string) string {
	if level := Enforced(member); slices.Contains(levels[:max(0, slices.Index(levels, Enforced(hub)))], level) {
		return level
	}
	return ""
}
