// Package resources counts a pod's requests and a node's free resources in the units of a MemberReport.
//
// It is not part of Atoll's Go API.
package resources

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"
)

// AnyLabel stands in a report's omitted labels for more keys than the list can hold. Any label that a group lacks is
// then unknown.
const AnyLabel = "*"

// maxAmount leaves room to add and subtract amounts without overflow.
const maxAmount = 1 << 60

// Amount converts a quantity to millicores for CPU and to whole units otherwise. It is never negative.
func Amount(name corev1.ResourceName, q resource.Quantity) int64 {
	scale, factor := resource.Scale(0), 1.0
	if name == corev1.ResourceCPU {
		scale, factor = resource.Milli, 1000
	}
	switch rough := q.AsApproximateFloat64() * factor; {
	case rough >= maxAmount:
		return maxAmount
	case rough > 0:
		return q.ScaledValue(scale)
	}
	return 0
}

// Quantity converts an Amount back.
func Quantity(name corev1.ResourceName, amount int64) resource.Quantity {
	if name == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	return *resource.NewQuantity(amount, resource.BinarySI)
}

// Extended reports whether a resource is one that a device plugin or a scheduler adds, such as a GPU.
func Extended(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

// Request is an amount, above zero, of one resource.
type Request struct {
	Name   corev1.ResourceName
	Amount int64
}

// Requests returns what the scheduler will count for a pod made from spec, its pod slot included, ordered by name.
func Requests(spec *corev1.PodSpec) []Request {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			requestLimits(&containers[i].Resources, nil)
		}
	}
	if pod.Spec.Resources != nil {
		// The API server prefers the containers' sum to the pod's limit, except for huge pages.
		sum := helpers.AggregateContainerRequests(pod, helpers.PodResourcesOptions{})
		maps.DeleteFunc(sum, func(name corev1.ResourceName, _ resource.Quantity) bool {
			return name != corev1.ResourceCPU && name != corev1.ResourceMemory
		})
		requestLimits(pod.Spec.Resources, sum)
	}
	total := helpers.PodRequests(pod, helpers.PodResourcesOptions{})
	total[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)

	var requests []Request
	for _, name := range slices.Sorted(maps.Keys(total)) {
		if amount := Amount(name, total[name]); amount > 0 {
			requests = append(requests, Request{name, amount})
		}
	}
	return requests
}

// requestLimits lets limits stand in for missing requests, as the API server does for a pod but not for a template.
func requestLimits(r *corev1.ResourceRequirements, except corev1.ResourceList) {
	requests := corev1.ResourceList{}
	for name, limit := range r.Limits {
		if _, skip := except[name]; !skip {
			requests[name] = limit
		}
	}
	maps.Copy(requests, r.Requests)
	r.Requests = requests
}
