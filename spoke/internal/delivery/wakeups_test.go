package delivery

import (
	"errors"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/control/controltest"
	"github.com/atoll-dev/atoll/pkg/parcel"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
)

type reachable struct{}

func (reachable) Reachable() bool  { return true }
func (reachable) OnContact(func()) {}

// The hub has no PoolShard for the share, whose parcels are read all the same.
func TestAParcelThatComesOrGoesWakesTheShareThatReadsIt(t *testing.T) {
	for owner, want := range map[types.UID]controltest.Woken{"shard": {{Name: "team"}: 0}, "route": {}} {
		env, woken := control.RealEnv(nil), controltest.Woken{}
		m, hub := cluster.NewMember(cluster.Config{Name: "east"}, env, nil), cluster.NewHub("east")
		New(&control.Loops{Env: env}, m, hub, reachable{}, nil, nil, nil).loop.Attach(woken)
		share := &work.Share{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "share"}}
		share.Spec.Shard.UID = "shard"
		sent := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "east", Name: "parcel", OwnerReferences: []metav1.OwnerReference{{UID: owner}}},
			Data:       parcel.Parcel{Address: parcel.Address{Namespace: "team"}, Fault: &work.Fault{}}.Pack(),
		}
		err := m.Shares.Add(share)
		for i, change := range []func(any) error{hub.Parcels.Add, hub.Parcels.Delete} {
			clear(woken)
			if err := errors.Join(err, change(sent)); err != nil || !maps.Equal(woken, want) {
				t.Errorf("change %d to the parcel of a %s woke %v, want %v; error %v", i, owner, woken, want, err)
			}
		}
	}
}
