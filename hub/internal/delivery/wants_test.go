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

func secrets(names ...string) (all []atoll.Dependency) {
	for _, name := range names {
		all = append(all, atoll.Dependency{Kind: atoll.KindSecret, Name: name})
	}
	return all
}

func TestAMemberIsSentJustWhatItsReplicasNeed(t *testing.T) {
	labelled := metav1.ObjectMeta{Labels: map[string]string{atoll.LabelDeliver: "true"}}
	account := atoll.Dependency{Kind: atoll.KindServiceAccount, Name: "account"}
	sources := map[atoll.Dependency]client.Object{
		secrets("good")[0]: &corev1.Secret{ObjectMeta: labelled}, secrets("bare")[0]: &corev1.Secret{}, secrets("none")[0]: nil,
		account: &corev1.ServiceAccount{ObjectMeta: labelled, ImagePullSecrets: []corev1.LocalObjectReference{{Name: "good"}}},
	}
	first, _ := decide(wants{named: secrets("good"), inUse: true}, "east", nil, sources)
	sent := []*corev1.Secret{parcel.Trim(first.write[0])}

	for name, tc := range map[string]struct {
		wants  wants
		stored []*corev1.Secret
		want   string
	}{
		"with replicas":          {wants{named: secrets("good", "bare", "none"), inUse: true}, nil, "[bare:SourceUnlabelled good none:SourceMissing] -0"},
		"with none":              {wants{named: secrets("good", "bare", "none")}, nil, "[bare:SourceUnlabelled] -0"},
		"listed and missing":     {wants{listed: secrets("none")}, nil, "[none:SourceMissing] -0"},
		"an account's Secret":    {wants{named: []atoll.Dependency{account}, inUse: true}, nil, "[good account] -0"},
		"sent already":           {wants{named: secrets("good"), inUse: true}, sent, "[] -0"},
		"its replicas have left": {wants{named: secrets("good")}, sent, "[] -1"},
		"named no more":          {wants{inUse: true}, sent, "[] -1"},
		"named by old replicas":  {wants{inUse: true, lingers: true}, sent, "[] -0"},
		"of a former namesake":   {wants{inUse: true, lingers: true, owner: metav1.OwnerReference{UID: "new"}}, sent, "[] -1"},
	} {
		p, lacking := decide(tc.wants, "east", tc.stored, sources)
		var written []string
		for _, secret := range p.write {
			if opened := parcel.Open(secret); opened.Fault != nil {
				written = append(written, opened.Name+":"+opened.Fault.Reason)
			} else {
				written = append(written, opened.Name)
			}
		}
		if got := fmt.Sprintf("%v -%d", written, len(p.remove)); got != tc.want || lacking != nil {
			t.Errorf("%s: got %s and it lacks %v, want %s", name, got, lacking, tc.want)
		}
	}
}

func TestAClaimsSecretGoesOnlyWhereItHoldsAReplica(t *testing.T) {
	route := &work.ClaimRoute{Spec: work.ClaimRouteSpec{Data: &atoll.ClaimData{SecretName: "token"}}}
	if w := forRoute(route); len(w.listed) > 0 {
		t.Errorf("a member where it only waits is sent %v", w.listed)
	}
	route.Status.Replicas = []atoll.BoundReplica{{Name: "a"}}
	if w := forRoute(route); len(w.listed) != 1 || !w.inUse {
		t.Errorf("a member where it holds is sent %+v", w)
	}
}
