package plan

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/internal/term"
)

// Subject is something about a Pool that takes a right to look at.
type Subject string

// The subjects.
const (
	// Rules are the CRD's rules in CEL, and the hub's admission.
	Rules Subject = "rules"
	// Existence is whether the hub has the Pool already.
	Existence Subject = "existence"
	// Placement is where the replicas would go, and whether they would fit.
	Placement Subject = "placement"
)

// Gap is something that the user's rights kept the command from looking at.
type Gap struct {
	Subject Subject `json:"subject"`
	// Message says what is unknown and which right it takes, and Cause is the hub's refusal.
	Message string `json:"message"`
	Cause   string `json:"cause"`
}

var gapMessages = map[Subject]string{
	Rules:     "The CRD's rules in CEL, such as those that tie fields together, and the hub's admission. These take the right to create Pools in its namespace.",
	Existence: "Whether the hub has it already. That takes the right to get Pools in its namespace.",
	Placement: "Where its replicas would go, and whether they would fit. That takes the right to read the whole fleet.",
}

func gap(subject Subject, refusal error) Gap {
	return Gap{Subject: subject, Message: gapMessages[subject], Cause: refusal.Error()}
}

// Checked is a Pool in which no mistake was found, and which could not be planned. It has none of a Result's counts, so
// that no program takes an unknown one for zero.
type Checked struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Exists is nil if the user may not see whether the hub has a Pool of this name.
	Exists     *bool `json:"exists,omitempty"`
	NotChecked []Gap `json:"notChecked"`
}

// NotChecked returns what Pools could not check about one of those that it returned.
func (r *Reader) NotChecked(pool *atoll.Pool) []Gap { return slices.Clone(r.gaps[pool]) }

// Unplanned says what is known of the Pools that Pools returned, when the hub has refused to show the fleet.
func (r *Reader) Unplanned(ctx context.Context, pools []*atoll.Pool, refusal error) ([]Checked, error) {
	all := make([]Checked, len(pools))
	for i, pool := range pools {
		c := Checked{Namespace: pool.Namespace, Name: pool.Name, NotChecked: r.NotChecked(pool)}
		switch err := r.Hub.Get(ctx, client.ObjectKeyFromObject(pool), &atoll.Pool{}); {
		case apierrors.IsForbidden(err):
			c.NotChecked = append(c.NotChecked, gap(Existence, err))
		case client.IgnoreNotFound(err) != nil:
			return nil, fmt.Errorf("get the Pool %s/%s: %w", pool.Namespace, pool.Name, err)
		default:
			c.Exists = new(err == nil)
		}
		c.NotChecked = append(c.NotChecked, gap(Placement, refusal))
		all[i] = c
	}
	return all, nil
}

// Write adds what was checked, and what was not, to a page.
func (c *Checked) Write(page *term.Page) {
	page.Section("Pool %s/%s was checked but not planned. No mistake was found.", c.Namespace, c.Name)
	if c.Exists != nil && *c.Exists {
		page.Linef("The hub has a Pool of this name already.")
	} else if c.Exists != nil {
		page.Linef("The hub has no Pool of this name yet.")
	}
	writeGaps(page, c.NotChecked)
}

func writeGaps(page *term.Page, gaps []Gap) {
	if len(gaps) > 0 {
		page.Section("Not checked")
	}
	for _, g := range gaps {
		page.Linef("  %s", g.Message)
		page.Linef("    Refused: %s", g.Cause)
	}
}
