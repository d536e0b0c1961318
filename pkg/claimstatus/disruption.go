package claimstatus

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// Warn notes a Disruption, which may be nil. The one with the earliest deadline stands, and otherwise the first.
func (h *Holding) Warn(d *work.Disruption) {
	if old := h.Disruption; d != nil && (old == nil || d.At != 0 && d.At < cmp.Or(old.At, d.At+1)) {
		h.Disruption = d
	}
}

// warning returns the condition and the deadline for a Disruption, which may be nil.
func warning(d *work.Disruption) (Why, *metav1.Time) {
	switch {
	case d == nil:
		return Why{}, nil
	case d.At == 0:
		return Why{d.Reason, d.Message}, nil
	default:
		at := d.At.Time().Truncate(time.Second)
		return Why{d.Reason, d.Message + "; the deadline is " + at.UTC().Format(time.RFC3339)}, &metav1.Time{Time: at}
	}
}
