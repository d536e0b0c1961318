package replica_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

func TestReplacementThatTheLedgerMissedIsRecorded(t *testing.T) {
	layout, err := revision.Decode(work.Revision{Hash: "h", Grouped: true, Roles: []atoll.Role{{
		Name: "a", Workers: 1, Template: runtime.RawExtension{Raw: []byte(`{"spec":{"containers":[{"name":"c","image":"i"}]}}`)},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	share := &work.Share{}
	w := &replica.World{Share: share, Namer: replica.NewNamer(share), Layouts: map[string]*revision.Layout{"h": layout}, Pods: map[int64][]*corev1.Pod{
		0: {
			replica.BuildPod(share, layout, replica.Ref{Place: 0}),
			replica.BuildPod(share, layout, replica.Ref{Place: 1}), replica.BuildPod(share, layout, replica.Ref{Place: 1, Attempt: 1}),
		},
	}}
	v := w.View(&work.Replica{Revision: "h", Pods: make([]work.Pod, 2)})
	if d := replica.Recover(w, &v, false); d.Outcome != replica.Repair || d.Record.Pods[0].Attempt != 0 || d.Record.Pods[1].Attempt != 1 {
		t.Errorf("got outcome %d and %+v", d.Outcome, d.Record.Pods)
	}
}
