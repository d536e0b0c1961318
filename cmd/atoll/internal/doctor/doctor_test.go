package doctor

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
)

var now = time.Unix(1e9, 0)

func expect(t *testing.T, got Finding, result Result, ending string) {
	t.Helper()
	if got.Result != result || !strings.HasSuffix(got.Message, ending) || (got.Remedy == "") != (result == OK) {
		t.Errorf("got %+v, want %s and a message that ends in %q", got, result, ending)
	}
}

func TestEveryServingAgentMustReachEveryLiveReplica(t *testing.T) {
	replica := func(age time.Duration, members ...string) *work.AccessPoint {
		return &work.AccessPoint{Spec: work.AccessPointSpec{RenewTime: metav1.NewMicroTime(now.Add(-age)), Agents: work.NewMemberSet(members...)}}
	}
	both := []string{"east", "west"}
	for name, test := range map[string]struct {
		points  []*work.AccessPoint
		serving []string
		result  Result
		ending  string
	}{
		"the gateway is off":           {nil, nil, OK, "no agent serves it"},
		"only the agents have it on":   {nil, both, Warn, "no claimed pod can be reached"},
		"every replica has died":       {[]*work.AccessPoint{replica(time.Hour, both...)}, both, Warn, "no claimed pod can be reached"},
		"a dead replica is not wanted": {[]*work.AccessPoint{replica(0, both...), replica(time.Hour)}, both, OK, "through 1 replica"},
		"an agent misses one replica":  {[]*work.AccessPoint{replica(0, both...), replica(0, "east")}, both, Warn, ": west (1 of 2)"},
		"an agent has the gateway off": {[]*work.AccessPoint{replica(0, "east")}, both[:1], OK, "through 1 replica"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, gatewayVerdict(test.points, test.serving, "atoll-system", now), test.result, test.ending)
		})
	}
}

func guest(namespace string, phase atoll.ClaimPhase, wanted, bound int32, conditions ...metav1.Condition) *atoll.Claim {
	return &atoll.Claim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: string(phase)},
		Spec:       atoll.ClaimSpec{Pool: "p", PoolNamespace: "platform", Replicas: &wanted},
		Status:     atoll.ClaimStatus{Phase: phase, BoundReplicas: bound, NamespaceLimit: new(int32(4)), Conditions: conditions},
	}
}

func TestOnlyATeamThatWaitsBeyondItsLimitIsNamed(t *testing.T) {
	objects := overview.Objects{Claims: []*atoll.Claim{guest("full", atoll.ClaimBound, 4, 4), guest("within", atoll.ClaimPending, 4, 1)}}
	expect(t, teamsVerdict(&objects), OK, "at its limit")
	objects.Claims = append(objects.Claims, guest("full", atoll.ClaimPending, 1, 0))
	expect(t, teamsVerdict(&objects), Warn, ": full (holds 4 of 4 from platform/p)")
}

func TestPoolsAndClaimsThatLackSomethingAreNamed(t *testing.T) {
	noData := metav1.Condition{Type: atoll.ConditionDataDelivered, Reason: atoll.ReasonSourceMissing}
	pool := &atoll.Pool{ObjectMeta: metav1.ObjectMeta{Namespace: "platform", Name: "p"}}
	objects := overview.Objects{Pools: []*atoll.Pool{pool}, Claims: []*atoll.Claim{guest("ci", atoll.ClaimExpired, 1, 0, noData)}}
	expect(t, deliveredVerdict(&objects), OK, "lacks its data")
	pool.Status.Conditions = []metav1.Condition{{Type: atoll.ConditionDelivered, Reason: atoll.ReasonNameTaken}}
	objects.Claims = append(objects.Claims, guest("ci", atoll.ClaimBound, 1, 1, noData))
	expect(t, deliveredVerdict(&objects), Warn, ": Pool platform/p (NameTaken), Claim ci/Bound (SourceMissing)")
}

func TestSuspectedNodesWarnAndAMissingRightDoesNot(t *testing.T) {
	member := func(name string, connected metav1.ConditionStatus, mayRead bool, suspected int32) *atoll.Member {
		return &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: atoll.MemberStatus{
			Nodes: 4, ReadyNodes: 4, SuspectedNodes: suspected, NodeLeases: mayRead,
			Conditions: []metav1.Condition{{Type: atoll.ConditionConnected, Status: connected}},
		}}
	}
	members := []*atoll.Member{member("well", "True", true, 0), member("silent", "False", true, 2)}
	expect(t, nodeLeasesVerdict(members), OK, "no node is suspected")
	expect(t, nodeLeasesVerdict(append(members, member("old", "True", false, 0))), OK, "agent.nodeLeases")
	expect(t, nodeLeasesVerdict(append(members, member("east", "True", true, 1))), Warn, ": east (1 of 4)")
}
