package placement

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

func TestAForcedDrainReachesATombstone(t *testing.T) {
	f := newFleet(2, 9, 9)
	f.settle()
	f.Members[0].Shard.DeletionTimestamp, f.Members[0].Spec.Drain = &metav1.Time{Time: f.Now}, atoll.DrainForce
	if f.pass(); !f.Members[0].Shard.Spec.Evict {
		t.Error("its Claims are not evicted")
	}
}

func TestADeletedMemberWaitsForRoomOnAnotherButNotForEver(t *testing.T) {
	f := newFleet(4, 2, 2)
	f.settle()
	f.Members[0].DeletionTimestamp = &metav1.Time{Time: f.Now}
	f.settle()
	f.expect(t, "at first", []int32{0, 2}, []int32{2, 2})
	f.Now = f.Now.Add(departurePatience)
	f.settle()
	f.expect(t, "later", []int32{0, 2}, []int32{0, 2})

	f.Members[1].DeletionTimestamp = &metav1.Time{Time: f.Now}
	f.settle()
	f.expect(t, "with no other member", []int32{0, 0}, []int32{0, 0})
}

func TestReplicasGoUnreplacedOnlyOnceThePoolAndItsMembersAreConfirmed(t *testing.T) {
	f := newFleet(2, 2, 2)
	f.settle()
	f.Members[0].DeletionTimestamp, f.Members[1].Spec.Cordon = &metav1.Time{Time: f.Now}, true
	facts := []control.Fact{
		control.FactOf[*atoll.Pool](control.KeyOf(f.Pool), ""),
		control.FactOf[*atoll.Member](control.Key{Name: "m0"}, ""), control.FactOf[*atoll.Member](control.Key{Name: "m1"}, ""),
	}
	for i, doubtful := range facts {
		f.Confirmed = sets.New(facts...).Delete(doubtful)
		if plan := Decide(f.Snapshot); len(plan.Delete) > 0 || !slices.Contains(plan.Doubts, doubtful) {
			t.Errorf("without fact %d, %d shares end and the doubts are %v", i, len(plan.Delete), plan.Doubts)
		}
	}
	if f.Confirmed = sets.New(facts...); len(Decide(f.Snapshot).Delete) != 1 {
		t.Error("with all confirmed, the share stays")
	}
}

func TestADeletedMemberWaitsForATemplateToBeCorrected(t *testing.T) {
	f := newFleet(2, 2, 2)
	f.Members[1].Health.Connected = false
	f.settle()
	valid := f.Pool.Spec.Template
	f.Pool.Spec.Template = &runtime.RawExtension{Raw: []byte(`{"spek":{}}`)}
	f.Pool.Spec.Overrides = []atoll.Override{{Patch: runtime.RawExtension{Raw: []byte(`{}`)}}}
	f.Members[1].Health.Connected, f.Members[0].DeletionTimestamp = true, &metav1.Time{Time: f.Now}
	f.settle()
	f.expect(t, "while the other member has no template", []int32{0, 0}, []int32{2, 0})
	f.Pool.Spec.Template = valid
	f.settle()
	f.expect(t, "once it has", []int32{0, 2}, []int32{0, 2})
}

func TestAShareEndsOnlyOnceItsMemberHasReportedItEmpty(t *testing.T) {
	f := newFleet(4, 9, 9)
	f.settle()
	f.Pool.Spec.Placement.MemberSelector = &metav1.LabelSelector{MatchLabels: map[string]string{atoll.LabelMember: "m1"}}
	f.pass()
	f.obey()
	for range 2 {
		if plan := f.pass(); len(plan.Delete) > 0 {
			t.Fatal("the share ended while a Claim on its member could still take a replica")
		}
	}
	if f.obey(); len(f.pass().Delete) != 1 {
		t.Error("the empty share stays")
	}
}

func TestAMemberKeepsEveryReadyReplicaWhileOneIsCleanedAndAClaimedOneIsRepaired(t *testing.T) {
	f := newFleet(4, 9, 0)
	f.settle()
	f.slots[1] = 9
	f.reportRoom(1, 0)
	f.Members[0].Spec.Drain = atoll.DrainIdle
	s := f.status(0)
	s.Claimed, s.Ready, s.Available = 1, 3, 2
	f.pass()
	f.expect(t, "before any replacement is Ready", []int32{1, 3}, []int32{4, 3})
}

func TestAForcedDrainDoesNotShrinkTheBufferThatItsClaimsWillNeed(t *testing.T) {
	f := newFleet(0, 9, 9)
	f.Pool.Spec.Buffer, f.Pool.Spec.MaxReplicas = &atoll.Buffer{Percent: 50, ScaleDownDelay: &metav1.Duration{}}, new(int32(9))
	f.settle()
	f.status(0).Claimed = 2
	f.settle()
	f.Members[0].Spec.Drain = atoll.DrainForce
	if f.pass(); f.Members[1].Shard.Spec.Replicas != 3 {
		t.Errorf("the other member is to have %d replicas, want the 2 that are claimed and a buffer of 1", f.Members[1].Shard.Spec.Replicas)
	}
}

func TestADrainWithNowhereToGoKeepsReadyReplicasBesideStrandedClaims(t *testing.T) {
	f := newFleet(8, 8)
	f.settle()
	f.Members[0].Spec.Drain = atoll.DrainIdle
	s := f.status(0)
	s.Claimed, s.Stranded, s.StrandedClaimed, s.Ready, s.Available = 3, 2, 2, 6, 0
	f.pass()
	if _, ordered := f.shares(); ordered[0] != 8 {
		t.Errorf("the member is ordered to keep %d replicas, want all 8", ordered[0])
	}
}

func TestAShareThatIsNoLongerSelectedStaysForAClaimsCompletedReplica(t *testing.T) {
	f := newFleet(0, 8)
	f.settle()
	f.Pool.Spec.Placement.MemberSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"no": "match"}}
	for _, completed := range []work.Count{1, 0} {
		f.status(0).Completed = completed
		if f.settle(); (f.Members[0].Shard != nil) != (completed > 0) {
			t.Fatalf("with %d completed, the share is %v", completed, f.Members[0].Shard)
		}
	}
}
