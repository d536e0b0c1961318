package routing

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// guests returns a scene with Claims of some sizes, oldest first, in a namespace that may hold three replicas.
func guests(sizes ...int32) *scene {
	s := newScene(sizes[0], 0, 4, 0)
	s.rules = &atoll.ClaimRules{Namespaces: []atoll.NamespaceRule{{MaxReplicas: new(int32(3))}}}
	s.claim.Status.Phase = atoll.ClaimPending // The refusal of a new one would wait for the Pool to be read again.
	s.claim.Namespace, s.namespaces = "guest", map[string]labels.Set{"guest": {}}
	for i, size := range sizes[1:] {
		name := fmt.Sprint("other-", i)
		s.others = append(s.others, &atoll.Claim{Spec: atoll.ClaimSpec{Replicas: &size}, ObjectMeta: metav1.ObjectMeta{
			Namespace: "guest", Name: name, UID: types.UID(name), Generation: 1, CreationTimestamp: metav1.NewTime(time.Unix(int64(i), 0)),
		}})
	}
	return s
}

func TestALimitCountsWhatIsAskedForAndAClaimOverItBlocksNobody(t *testing.T) {
	s := guests(2, 2, 1)
	s.pass(t, 0, "ask b for 2, preempt=false", "Pending OverQuota lost=0", "ask b for 1, preempt=false")
	s.pass(t, 0)
}

func TestAClaimThatItsNamespaceCanNeverHoldIsNotAllowed(t *testing.T) {
	guests(4).pass(t, 0, "Pending NotAllowed lost=0")

	s := guests(1)
	s.rules.Namespaces[0].Selector.MatchLabels = map[string]string{"department": "research"}
	s.pass(t, 0, "Pending NotAllowed lost=0")
	s.namespaces["guest"]["department"] = "research"
	s.pass(t, 0, "ask b for 1, preempt=false")
}
