package replica_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

// Running pods are found again by these names and marks, so changing one would make an upgrade replace them.
func TestStoredNamesDoNotChange(t *testing.T) {
	s := rt.New(rt.Group(), 1)
	pod := replica.BuildPod(s.Share, s.Current(), replica.Ref{Serial: 130, Place: 3, Attempt: 2})
	got := []string{
		cluster.NewMember(cluster.Config{}, control.Env{}, nil).ShareKey(s.Share.Spec.Pool, "shard-uid").Name, pod.Name, pod.Spec.Subdomain, pod.Annotations[work.AnnotationPlace],
		replica.HolderMark(&work.Holder{Name: "name", UID: "uid", Routed: true}),
	}
	want := []string{"pool-w4bg2grvg7ff", "pool-p6kxzgh3m-decode-1-1-2", "pool-p6kxzgh3m", "130.3.2", "route/name/uid"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// A page's replicas have no schema, so only this keeps their format from changing unnoticed.
func TestAStoredLedgerPageOpensWhole(t *testing.T) {
	const stored = `{"page":1,"term":7,"next":135,"retired":1,"replicas":"` +
		`H4sIAAAAAAACA02QPZLCMAyF76LaBQG2wN0WewqGQrGVxIOxGVsOw2Ry95UI+9NZlt73nnReoFIJGMF2h52BQjNYwN6BgcrIJNXXHByHNMrXPfsK9rwAMtPt` +
		`zmD3BlrwMiUtUL2oCstQ91uQ/5TBbqfE5q6volsvBqYcPRWwyxvRBJDwpp5JWbmJFiyXRmJdQi6Bn2APBjiPxJNqt+ZIiQpyyAns0Ug6sdivYhiSI11N9Xmm` +
		`9CPo0V3zMKj3gCE2ibrtkjjoLY76rG4i3yL2kTadEB22qgEf03Nbl8r8NhZULnoJ+J/29Af9WNfLN3TbGQZxAQAA"}`
	const replicas = `[{"serial":130,"rev":"abc","state":"Evicting",` +
		`"pods":[{"attempt":2,"uid":"pod","restarts":1,"restartedAt":10,"stuckAt":11}],` +
		`"holder":{"uid":"u","name":"n","routed":true,"priority":3,"together":true,"generation":4,"at":12},"since":13,"proven":true,` +
		`"backoff":{"failures":2,"until":14,"unschedulable":true},"cause":"why","reservation":{"for":"p","priority":9,"until":15}}]`
	var page, again work.LedgerSpec
	if unknown, err := strictjson.UnmarshalStrict([]byte(stored), &page); err != nil || len(unknown) > 0 {
		t.Fatal(err, unknown)
	}
	if got, err := json.Marshal([]work.Replica(page.Replicas)); err != nil || string(got) != replicas || work.PageSerials != 128 {
		t.Errorf("it is read as %s, %v", got, err)
	}
	written, err := json.Marshal(page)
	if err = errors.Join(err, json.Unmarshal(written, &again)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(work.LedgerSpec{Page: 1, Term: 7, Next: 135, Retired: 1, Replicas: page.Replicas}, again); diff != "" {
		t.Error(diff)
	}

	for name, damaged := range map[string]string{"changed": stored[:112] + "AAAA" + stored[116:], "cut short": stored[:114] + `"}`, "empty": `{"replicas":""}`} {
		if err := json.Unmarshal([]byte(damaged), &again); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("a page that was %s gives %v", name, err)
		}
	}
}

func TestAnyPoolNameGivesValidNames(t *testing.T) {
	for _, pool := range []string{"a", "1st", "a.b", strings.Repeat("a", 63), strings.Repeat("a", 41) + "-" + strings.Repeat("b", 21)} {
		s := rt.New(rt.Group(), 1)
		s.Share.Spec.Pool.Name = pool
		const serial = 1<<48 - 1
		pod, service := replica.BuildPod(s.Share, s.Current(), replica.Ref{Serial: serial, Place: 4}), replica.BuildService(s.Share, serial)
		if faults := append(validation.IsDNS1123Subdomain(pod.Name), validation.IsDNS1035Label(service.Name)...); len(faults) > 0 {
			t.Errorf("Pool %s: %v", pool, faults)
		}
		if got, ok := replica.NewNamer(s.Share).Serial(service.Name); !ok || got != serial {
			t.Errorf("%s gives serial %d", service.Name, got)
		}
	}
}
