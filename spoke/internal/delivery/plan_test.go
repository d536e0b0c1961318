package delivery

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/parcel"
)

func TestWhatBecomesOfOneObject(t *testing.T) {
	settings := atoll.Dependency{Kind: atoll.KindConfigMap, Name: "settings"}
	only, to := []atoll.Dependency{settings}, parcel.Address{Namespace: "team", Dependency: settings}
	share := &work.Share{ObjectMeta: metav1.ObjectMeta{Name: "share", UID: "share"}}
	version := func(value string) *parcel.Parcel {
		source := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{atoll.LabelDeliver: "true"}}, Data: map[string]string{"a": value}}
		return new(parcel.Open(&corev1.Secret{Data: parcel.Of(to, source).Pack()}))
	}
	named, listed, alone := need{named: only, answered: true}, need{listed: only, answered: true}, need{named: only}
	plan := func(n need, sent *parcel.Parcel, have client.Object) plan {
		n.share = share
		s := snapshot{needs: []need{n}, latest: map[atoll.Dependency]parcel.Parcel{}, objects: map[atoll.Dependency]client.Object{settings: have}}
		if sent != nil {
			s.latest[settings] = *sent
		}
		return decide(s)
	}
	missing, own := new(parcel.Of(to, nil)), &corev1.ConfigMap{}
	made := plan(named, version("1"), nil).write[0].(*corev1.ConfigMap)
	edited := made.DeepCopy()
	edited.Data["a"] = "edited"

	for name, tc := range map[string]struct {
		need need
		sent *parcel.Parcel
		have client.Object
		want string
	}{
		"it is up to date":                {named, version("1"), made, "+0 -0"},
		"the source changed":              {named, version("2"), made, "+1 -0"},
		"the copy was edited":             {named, version("1"), edited, "+1 -0"},
		"the source was deleted":          {named, missing, made, "+0 -0 SourceMissing"},
		"the hub is away":                 {alone, nil, made, "+0 -0"},
		"the hub has yet to answer":       {named, nil, nil, "+0 -0 waits"},
		"no answer can come":              {alone, nil, nil, "+0 -0"},
		"the member has its own":          {named, version("1"), own, "+0 -0 NameTaken"},
		"it is made on the members alone": {named, missing, own, "+0 -0"},
		"it is listed and missing":        {listed, missing, nil, "+0 -0 SourceMissing waits"},
		"nothing needs the copy":          {need{}, nil, made, "+0 -1"},
		"nothing needs the member's own":  {need{}, nil, own, "+0 -0"},
	} {
		p := plan(tc.need, tc.sent, tc.have)
		got := fmt.Sprintf("+%d -%d", len(p.write), len(p.remove))
		if fault := p.undelivered(share.UID); fault != nil {
			got += " " + fault.Reason
		}
		if p.holds[settings] != "" {
			got += " waits"
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestPodsDoNotGoByWhatWasDecidedForAnotherShare(t *testing.T) {
	only := []atoll.Dependency{{Kind: atoll.KindConfigMap, Name: "settings"}}
	orphan, empty := &work.Share{ObjectMeta: metav1.ObjectMeta{UID: "orphan"}}, &work.Share{ObjectMeta: metav1.ObjectMeta{UID: "empty"}}
	p := decide(snapshot{needs: []need{{share: orphan, named: only}, {share: empty, answered: true}}})
	if why := p.hold(orphan.UID, only); why != "" {
		t.Errorf("the orphan, which can get no answer, waits: %s", why)
	}
	if p.hold(empty.UID, only) == "" {
		t.Error("the share that has just been given replicas does not wait for the hub's answer")
	}
}
