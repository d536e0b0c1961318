package source

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
)

// leases is a cluster in which some namespaces have the hub's Lease, just renewed.
type leases struct {
	client.Client
	namespaces []string
	refusal    error
}

func (l leases) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	found, _ := list.(*coordinationv1.LeaseList)
	found.Items = nil
	for _, namespace := range l.namespaces {
		found.Items = append(found.Items, coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: coordinationv1.LeaseSpec{HolderIdentity: new("leader"), RenewTime: new(metav1.NowMicro())},
		})
	}
	return l.refusal
}

func (l leases) Get(ctx context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	var all coordinationv1.LeaseList
	if err := l.List(ctx, &all); err != nil {
		return err
	}
	for _, lease := range all.Items {
		if into, ok := object.(*coordinationv1.Lease); ok && lease.Namespace == key.Namespace {
			*into = lease
			return nil
		}
	}
	return apierrors.NewNotFound(coordinationv1.Resource("leases"), key.Name)
}

func TestTheHubsLeaseIsFoundWhereverItWasInstalled(t *testing.T) {
	forbidden := apierrors.NewForbidden(coordinationv1.Resource("leases"), overview.HubLease, errors.New("no role allows it"))
	for name, test := range map[string]struct {
		cluster      leases
		given, found string
		want         overview.HubState
	}{
		"the usual namespace goes before a namesake": {leases{namespaces: []string{"team-a", "atoll-system"}}, "", "atoll-system", overview.HubDeciding},
		"another namespace":                          {leases{namespaces: []string{"fleet"}}, "", "fleet", overview.HubDeciding},
		"several others":                             {leases{namespaces: []string{"fleet", "team-a"}}, "", "atoll-system", overview.HubUnknown},
		"several others, of which one is named":      {leases{namespaces: []string{"fleet", "team-a"}}, "fleet", "fleet", overview.HubDeciding},
		"not in the one that is named":               {leases{namespaces: []string{"team-a"}}, "fleet", "fleet", overview.HubNotDeciding},
		"nowhere":                                    {leases{}, "", "atoll-system", overview.HubNotDeciding},
		"not to be read":                             {leases{refusal: forbidden}, "", "atoll-system", overview.HubUnknown},
	} {
		cluster := &Cluster{Client: test.cluster, serverClock: &serverClock{}}
		if got, err := cluster.ReadHub(t.Context(), test.given); err != nil || got.State != test.want || got.Namespace != test.found {
			t.Errorf("%s: got %+v, %v; want %s in %s", name, got, err, test.want, test.found)
		}
	}
}

func TestTheTimeIsTheAPIServers(t *testing.T) {
	theirs := time.Now().Add(-3 * time.Hour)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", theirs.UTC().Format(http.TimeFormat))
	}))
	defer server.Close()
	var clock serverClock
	response, err := (&http.Client{Transport: clock.wrap(http.DefaultTransport)}).Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if off := clock.Now().Sub(theirs); off.Abs() > time.Minute {
		t.Errorf("the clock is off by %v", off)
	}
}
