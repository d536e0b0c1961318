package v1alpha1

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AccessPointLife is how long an AccessPoint may go without being renewed before its replica counts as stopped.
const AccessPointLife = time.Minute

// AccessPoint says how to reach one replica of the gateway, which writes it. Every user of the hub may read it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name=Address,type=string,JSONPath=.spec.address
// +kubebuilder:printcolumn:name=Service,type=string,JSONPath=.spec.service
// +kubebuilder:printcolumn:name=Renewed,type=date,JSONPath=.spec.renewTime
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type AccessPoint struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AccessPointSpec `json:"spec"`
}

// AccessPointList is a list of AccessPoints.
//
// +kubebuilder:object:root=true
type AccessPointList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AccessPoint `json:"items"`
}

// AccessPointSpec is a replica's key and the ways to it. A way may lead to any replica.
type AccessPointSpec struct {
	// Key is the public key that the replica proves itself by.
	Key string `json:"key"`
	// Address is the gateway's own URL, if it has one.
	// +optional
	Address string `json:"address,omitempty"`
	// Authority holds the certificates, in PEM, that vouch for the Address if the public ones do not.
	// +optional
	Authority string `json:"authority,omitempty"`
	// Namespace and Service name the Service through which the hub's API server reaches the gateway, if there is one.
	// +kubebuilder:validation:Pattern=`^[-a-z0-9]*$`
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// +kubebuilder:validation:Pattern=`^[-a-z0-9]*$`
	// +optional
	Service string `json:"service,omitempty"`
	// RenewTime changes for as long as the replica lives. The others delete an AccessPoint in which it has stopped.
	RenewTime metav1.MicroTime `json:"renewTime"`
	// Agents has the members whose agents are connected to the replica.
	// +optional
	Agents MemberSet `json:"agents,omitempty"`
}

// Live reports whether the replica has renewed its AccessPoint lately. It compares two clocks, so it is only for display.
func (s *AccessPointSpec) Live(now time.Time) bool {
	return now.Sub(s.RenewTime.Time) < AccessPointLife
}

// MemberSet holds the first four bytes of the SHA-256 of each member's name, in order. Every user and every agent reads
// the AccessPoints, so the set is kept small and lists no names.
type MemberSet []byte

const digestSize = 4

func digest(member string) []byte {
	sum := sha256.Sum256([]byte(member))
	return sum[:digestSize]
}

// NewMemberSet returns the set of some members, which does not depend on their order.
func NewMemberSet(members ...string) MemberSet {
	digests := make([][]byte, len(members))
	for i, member := range members {
		digests[i] = digest(member)
	}
	slices.SortFunc(digests, bytes.Compare)
	return slices.Concat(digests...)
}

// Has reports whether a member is in the set.
func (s MemberSet) Has(member string) bool {
	wanted := digest(member)
	_, found := sort.Find(len(s)/digestSize, func(i int) int { return bytes.Compare(wanted, s[i*digestSize:][:digestSize]) })
	return found
}

// Connections counts the replicas of the gateway that are live, and those of them that a member's agent is connected to.
func Connections(points []*AccessPoint, member string, now time.Time) (connected, live int) {
	for _, point := range points {
		if !point.Spec.Live(now) {
			continue
		}
		if live++; point.Spec.Agents.Has(member) {
			connected++
		}
	}
	return connected, live
}
