package cluster

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

func TestAPendingShrinkIsCountedAtItsOldSize(t *testing.T) {
	var pod corev1.Pod
	if err := yaml.UnmarshalStrict([]byte(`{
		spec: {containers: [{name: main, resources: {requests: {cpu: "1"}}}]},
		status: {containerStatuses: [{name: main, resources: {requests: {cpu: "4"}}}]}}`), &pod); err != nil {
		t.Fatal(err)
	}
	if got := trimPod(trimPod(&pod)).Spec.Overhead.Cpu(); !got.Equal(resource.MustParse("4")) {
		t.Errorf("it takes %s cores, want 4", got)
	}
}

// The pods go through the cache's trimming, which must keep all that their Fate depends on.
func TestEachWayThatAPodEnds(t *testing.T) {
	const (
		running   = `ready: true, state: {running: {}}`
		succeeded = `state: {terminated: {exitCode: 0}}`
		failed    = `state: {terminated: {exitCode: 1}}`
		never     = `spec: {restartPolicy: Never}, `
		onFailure = `spec: {restartPolicy: OnFailure}, `
		mainNamed = `metadata: {annotations: {kubectl.kubernetes.io/default-container: main}}, `
	)
	containers := func(main, helper, injected string) string {
		return `status: {phase: Running, containerStatuses: [{name: main, ` + main + `}, {name: helper, ` + helper + `}, {name: proxy, ` + injected + `}]}`
	}
	finished, partly := replica.Fate{State: replica.Finished}, replica.Fate{State: replica.Finished, Partly: true}
	evicted, broken := replica.Fate{State: replica.Lost, Cause: replica.Evicted}, replica.Fate{State: replica.Lost, Cause: replica.Failed}
	unready := replica.Fate{State: replica.Unready}
	for name, c := range map[string]struct {
		pod, helper string
		want        replica.Fate
		hides       bool
	}{
		"it succeeds":          {pod: never + `status: {phase: Succeeded}`, want: finished},
		"it was never to end":  {pod: `spec: {restartPolicy: Always}, status: {phase: Succeeded}`, want: evicted},
		"it is evicted":        {pod: never + `status: {phase: Succeeded, reason: Evicted}`, want: evicted},
		"its node shuts down":  {pod: never + `status: {phase: Succeeded, reason: Terminated}`, want: evicted},
		"it is disrupted":      {pod: never + `status: {phase: Succeeded, conditions: [{type: DisruptionTarget, status: "True"}]}`, want: evicted},
		"a disruption is off":  {pod: never + `status: {phase: Succeeded, conditions: [{type: DisruptionTarget, status: "False"}]}`, want: finished},
		"a volume has a limit": {pod: `spec: {restartPolicy: Never, volumes: [{emptyDir: {}}, {emptyDir: {sizeLimit: 1Mi}}]}, status: {phase: Succeeded}`, want: finished, hides: true},
		"its disk has a limit": {
			pod: `spec: {restartPolicy: Never, containers: [{resources: {requests: {ephemeral-storage: 1Mi}}}]}, status: {phase: Succeeded}`, want: finished, hides: true,
		},
		"a container fails for good":         {pod: never + containers(failed, running, running), want: broken},
		"a sidecar fails during the work":    {pod: never + containers(running, succeeded, failed), want: broken},
		"a failed container will restart":    {pod: onFailure + containers(failed, running, running), want: unready},
		"any container will restart":         {pod: `spec: {restartPolicy: Always}, ` + containers(succeeded, succeeded, running), want: unready},
		"it restarts by a policy of its own": {pod: never + containers(running, failed, running), helper: `restartPolicy: Always`, want: unready},
		"it restarts by a rule": {
			pod: never + containers(running, failed, running), helper: `restartPolicy: Never, restartPolicyRules: [{action: Restart}]`, want: unready,
		},
		"some of the work is done":           {pod: onFailure + containers(succeeded, running, running), want: partly},
		"and the rest is not ready":          {pod: never + containers(succeeded, `state: {running: {}}`, running), want: unready},
		"an added sidecar runs on":           {pod: never + containers(succeeded, succeeded, running), want: finished},
		"a sidecar fails after the work":     {pod: mainNamed + never + containers(succeeded, running, failed), want: finished},
		"all have exited, as in an eviction": {pod: never + containers(succeeded, succeeded, succeeded), want: partly},
		"the default container succeeds":     {pod: mainNamed + never + containers(succeeded, running, running), want: finished},
		"the default container goes on":      {pod: mainNamed + never + containers(running, succeeded, running), want: partly},
	} {
		t.Run(name, func(t *testing.T) {
			pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "node"}}
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&metav1.ObjectMeta{UID: "share"}, work.GroupVersion.WithKind("Share"))}
			var template corev1.PodTemplateSpec
			if err := yaml.UnmarshalStrict([]byte("{"+c.pod+"}"), pod); err != nil {
				t.Fatal(err)
			}
			if err := yaml.UnmarshalStrict([]byte(`spec: {containers: [{name: main}, {name: helper, `+c.helper+`}]}`), &template); err != nil {
				t.Fatal(err)
			}
			pod = trimPod(trimPod(pod))
			got := replica.Classify(replica.Evidence{Pod: pod, Template: &template, Node: replica.Node{Seen: true, Ready: true}}, time.Time{})
			if diff := cmp.Diff(c.want, got); diff != "" || replica.MayHideEviction(pod) != c.hides {
				t.Errorf("it may hide an eviction: %t, want %t\n%s", replica.MayHideEviction(pod), c.hides, diff)
			}
		})
	}
}

func TestANodeThatIsGoingCountsAsCordoned(t *testing.T) {
	bar := func(key string) work.Taint { return work.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule} }
	for text, want := range map[string]replica.Node{
		`spec: {unschedulable: true}`:                                                              {Cordoned: true, Bar: bar(corev1.TaintNodeUnschedulable)},
		`spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}`:                      {Cordoned: true, Bar: bar("karpenter.sh/disrupted")},
		`spec: {taints: [{key: ToBeDeletedByClusterAutoscaler, value: "1", effect: NoSchedule}]}`:  {Cordoned: true, Bar: bar("ToBeDeletedByClusterAutoscaler")},
		`spec: {taints: [{key: aws-node-termination-handler/spot-itn, effect: PreferNoSchedule}]}`: {Cordoned: true},
		`metadata: {deletionTimestamp: "2030-01-01T00:00:00Z"}`:                                    {Cordoned: true},
		`spec: {taints: [{key: DeletionCandidateOfClusterAutoscaler, effect: PreferNoSchedule}]}`:  {},
		`spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]}`:                              {},
	} {
		var node corev1.Node
		if err := yaml.UnmarshalStrict([]byte(text), &node); err != nil {
			t.Fatal(err)
		}
		if cordoned, bar := Cordon(trimNode(&node)); cordoned != want.Cordoned || bar != want.Bar || cordonChanged(&corev1.Node{}, &node) != cordoned {
			t.Errorf("%s: got %t and %v, want %t and %v", text, cordoned, bar, want.Cordoned, want.Bar)
		}
	}
}
