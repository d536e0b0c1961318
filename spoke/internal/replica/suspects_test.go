package replica_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func TestANewPodAvoidsSuspectedNodesAndKeepsItsOwnAffinity(t *testing.T) {
	inZone := func(zone string) corev1.NodeSelectorTerm {
		return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}}}
	}
	for name, tc := range map[string]struct {
		terms []corev1.NodeSelectorTerm
		held  bool
		want  []string
	}{
		"with no affinity":            {want: []string{"a2", "b2", "c1"}},
		"with a choice of two zones":  {terms: []corev1.NodeSelectorTerm{inZone("a"), inZone("b")}, want: []string{"a2", "b2"}},
		"with a term that is empty":   {terms: []corev1.NodeSelectorTerm{inZone("a"), {}}, want: []string{"a2"}},
		"but not at a Claim's charge": {held: true, want: []string{"a1", "a2", "b1", "b2", "c1"}},
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{}}}
		if tc.terms != nil {
			pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: tc.terms}}}
		}
		replica.Avoid(pod, sets.New("a1", "b1"), tc.held)
		var got []string
		for _, node := range []string{"a1", "a2", "b1", "b2", "c1"} {
			fits, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node, Labels: map[string]string{"zone": node[:1]}}})
			if err != nil {
				t.Fatal(err)
			} else if fits {
				got = append(got, node)
			}
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if prefers := len(pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0; prefers != tc.held {
			t.Errorf("%s: it has a preference: %t", name, prefers)
		}
	}
}

func TestAReplicaLeavesASuspectedNodeJustIfItsReplacementIsKeptAway(t *testing.T) {
	for scheduler, want := range map[atoll.GangScheduler]bool{atoll.GangVolcano: true, atoll.GangKueue: false} {
		spec := rt.Group()
		spec.Gang = &atoll.Gang{Scheduler: scheduler, Queue: "gangs"}
		s := rt.New(spec, 1)
		record := s.Add(1)
		s.Suspects = sets.New(s.Pods[0][0].Spec.NodeName)
		view, replacement := s.View(record), replica.BuildPod(s.Share, s.Current(), replica.Ref{Serial: 5})
		replica.Avoid(replacement, s.Suspects, false)
		if leaves, keptAway := view.CanLeaveSuspects(), replacement.Spec.Affinity != nil; leaves != want || keptAway != want || view.Bindable() {
			t.Errorf("a gang of %s leaves: %t, is kept away: %t, and can be bound: %t", scheduler, leaves, keptAway, view.Bindable())
		}
	}
}
