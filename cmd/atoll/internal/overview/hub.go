package overview

import (
	"bytes"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
)

// HubLease names the Lease that the hub's leader renews every two seconds.
const HubLease = "atoll-hub"

// hubPatience is how long a leader goes without a renewal before it stops working.
const hubPatience = 10 * time.Second

// HubState says whether the hub's controller is deciding.
type HubState string

// The states of the hub's controller.
const (
	// HubDeciding has a leader that renews its Lease.
	HubDeciding HubState = "Deciding"
	// HubNotDeciding has no such leader, so every status on the hub is as the last leader left it.
	HubNotDeciding HubState = "NotDeciding"
	// HubUnknown has a Lease that could not be read.
	HubUnknown HubState = "Unknown"
)

// Hub is the state of the hub's controller. It does not change from one renewal to the next.
type Hub struct {
	State HubState `json:"state"`
	// Namespace is where the Lease is, or was looked for.
	Namespace string `json:"namespace"`
	// Leader is the process that decides, or that last did.
	Leader string `json:"leader,omitempty"`
	// Since is when it stopped deciding, on the API server's clock. It is zero if no hub has ever led.
	Since time.Time `json:"since,omitzero"`
	// Message and Remedy are empty while it decides.
	Message string `json:"message,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
}

// HubOf judges the hub's controller by its Lease. now must be the API server's time, since neither the user's clock
// nor the controller's need agree with it.
func HubOf(lease *coordinationv1.Lease, now time.Time) Hub {
	h := Hub{State: HubDeciding, Namespace: lease.Namespace, Leader: ptr.Deref(lease.Spec.HolderIdentity, "")}
	renewed := renewedAt(lease)
	if h.Leader != "" && now.Sub(renewed) <= hubPatience {
		return h
	}
	cause := "its controller has stopped renewing its Lease"
	if h.Leader == "" {
		cause = "its controller has shut down"
	}
	h.State, h.Since, h.Remedy = HubNotDeciding, renewed, hubRemedy(lease.Namespace)
	h.Message = fmt.Sprintf("the hub has decided nothing since %s, because %s", renewed.Format(time.RFC3339), cause)
	return h
}

// HubWithoutLease is the state of a hub on which no controller has ever led.
func HubWithoutLease(namespace string) Hub {
	return Hub{
		State: HubNotDeciding, Namespace: namespace, Remedy: hubRemedy(namespace),
		Message: fmt.Sprintf("no controller has ever led this hub, for there is no Lease %s/%s", namespace, HubLease),
	}
}

func hubRemedy(namespace string) string {
	return fmt.Sprintf("start the hub, or see why it is stuck: kubectl -n %s logs deployment/atoll-hub", namespace)
}

// renewedAt prefers the time at which the API server recorded the renewal to the time that the leader wrote into it.
func renewedAt(lease *coordinationv1.Lease) time.Time {
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:renewTime"`)) {
			return entry.Time.UTC()
		}
	}
	if lease.Spec.RenewTime != nil {
		return lease.Spec.RenewTime.UTC().Truncate(time.Second)
	}
	return lease.CreationTimestamp.UTC()
}

func hubProblems(h *Hub) []Problem {
	if h == nil || h.State != HubNotDeciding {
		return nil
	}
	return []Problem{{Kind: KindHub, Namespace: h.Namespace, Name: HubLease, Reason: string(h.State), Message: h.Message + "; " + h.Remedy}}
}

func hubNotes(h *Hub) []string {
	if h == nil || h.State != HubUnknown {
		return nil
	}
	return []string{fmt.Sprintf("Whether the hub's controller is deciding is not known, since %s. To find out, %s.", h.Message, h.Remedy)}
}
