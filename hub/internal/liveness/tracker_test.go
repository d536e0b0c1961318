package liveness

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// fleet runs a Tracker a second at a time, with default settings. Members are named by one letter each.
type fleet struct {
	*Tracker
	names  string
	now    time.Time
	leases map[string]*coordinationv1.Lease
	// silent holds the members that do not renew, and readErr fails the hub's reads.
	silent  string
	readErr error
}

func newFleet(names string) *fleet {
	f := &fleet{Tracker: NewTracker(), names: names, now: time.Unix(999, 0), leases: map[string]*coordinationv1.Lease{}}
	f.run(1)
	return f
}

func member(name string) *atoll.Member {
	return &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func (f *fleet) run(seconds int) {
	for range seconds {
		f.now = f.now.Add(time.Second)
		for name := range strings.SplitSeq(f.names, "") {
			if f.now.Unix()%5 == 0 && !strings.Contains(f.silent, name) {
				lease := &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: f.now}}}
				lease.ResourceVersion, f.leases[name] = strconv.FormatInt(f.now.Unix(), 10), lease
				f.Heard(name, lease.ResourceVersion, f.now)
			}
			f.Track(member(name), f.leases[name], DefaultThreshold, f.now)
		}
		for name := range strings.SplitSeq(f.names, "") {
			if !f.now.Before(f.Track(member(name), f.leases[name], DefaultThreshold, f.now)) {
				f.Probed(name, f.Version(name), f.leases[name], f.readErr, f.now)
			}
		}
	}
}

// expect checks which members have lost their idle replicas, and which their claimed ones.
func (f *fleet) expect(t *testing.T, when, failed, claimsLost string) {
	t.Helper()
	those := func(test func(Health, *atoll.Failover) bool) string {
		return strings.Join(slices.DeleteFunc(strings.Split(f.names, ""), func(name string) bool {
			return !test(f.Health(member(name), f.now), &atoll.Failover{})
		}), "")
	}
	if a, b := those(Health.Failed), those(Health.ClaimsLost); a != failed || b != claimsLost {
		t.Errorf("%s: failed %q and claims lost %q, want %q and %q", when, a, b, failed, claimsLost)
	}
}

func TestASilentMemberFailsOnTime(t *testing.T) {
	f := newFleet("abc")
	f.silent = "a"
	f.run(29)
	f.expect(t, "just before memberGracePeriod", "", "")
	f.run(1)
	f.expect(t, "at memberGracePeriod", "a", "")
	f.run(30)
	f.expect(t, "at claimGracePeriod", "a", "a")
	f.silent = ""
	f.run(5)
	f.expect(t, "once it renews", "", "")
}

func TestARestartNeitherSkipsNorRestartsTheGracePeriod(t *testing.T) {
	for restartAt, failsAt := range map[int]int{10: 30, 25: 36} {
		f := newFleet("abc")
		f.silent = "a"
		f.run(restartAt)
		f.Tracker = NewTracker()
		f.run(failsAt - restartAt - 1)
		f.expect(t, "just before", "", "")
		f.run(1)
		f.expect(t, "on time", "a", "")
	}
}

func TestAMemberThatIsRegisteredAnewInheritsNoSilence(t *testing.T) {
	f := newFleet("abc")
	f.silent = "a"
	f.run(20)
	again := member("a")
	again.UID, again.CreationTimestamp = "again", metav1.NewTime(f.now)
	if next := f.Track(again, f.leases["a"], DefaultThreshold, f.now); next.Sub(f.now) != DefaultThreshold/2 {
		t.Errorf("its Lease is overdue after %v, want %v", next.Sub(f.now), DefaultThreshold/2)
	}
}

func TestSilenceCountsOnlyWhileTheHubCanRead(t *testing.T) {
	f := newFleet("abc")
	f.silent = "a"
	f.now = f.now.Add(time.Hour)
	f.run(10)
	f.expect(t, "after the hub was paused", "", "")
	f.readErr = errors.New("unavailable")
	f.run(600)
	f.readErr = nil
	f.run(25)
	f.expect(t, "after its reads failed", "", "")
	f.run(10)
	f.expect(t, "a grace period after that", "a", "")
}

func TestMassSilenceIsBraked(t *testing.T) {
	f := newFleet("abc")
	f.silent = "ab"
	f.run(45)
	f.expect(t, "after one grace period", "a", "")
	f.run(200)
	f.expect(t, "after several", "ab", "")
	f.run(60)
	f.expect(t, "after five minutes", "ab", "ab")
}

func TestWithAllSilentNothingIsGivenUpAndStragglersAreWaitedFor(t *testing.T) {
	f := newFleet("abc")
	f.silent = "abc"
	f.run(500)
	f.expect(t, "while all are silent", "", "")
	f.silent = "bc"
	f.run(15)
	f.expect(t, "soon after the first returns", "", "")
	f.run(30)
	f.expect(t, "a grace period after that", "bc", "bc")
}

func TestAnOverdueMemberHasAThirdOfALoweredThresholdToRenew(t *testing.T) {
	const lowered = 15 * time.Second
	f := newFleet("abc")
	f.silent = "a"
	f.run(20)
	for second := 1; second <= 5; second++ {
		f.Track(member("a"), f.leases["a"], lowered, f.now)
		f.now = f.now.Add(time.Second)
		f.Probed("a", f.Version("a"), f.leases["a"], nil, f.now)
		if got, want := f.Health(member("a"), f.now).Connected, second < 5; got != want {
			t.Errorf("%d s after the threshold fell, Connected is %t", second, got)
		}
	}
}
