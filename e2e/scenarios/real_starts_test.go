package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestRealFinishedPodStaysFinishedWhenItIsCollected(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[0]
	e.CreatePool("jobs", 1, h.On(m), groupOf(atoll.RecoveryGroupRecreate, plainRole("main", 1, runningOnce)))
	pods := e.Bind(e.Hub, "job", "jobs", 1, failOnLoss).Status.Replicas[0].Pods
	e.SetPodStatus(m, pods[0].Name, h.Exited(0, "Completed"))
	e.Eventually("the Ledger to record that the pod has finished", func() error {
		return h.Equal(onlyPage(e, m).Spec.Replicas[0].Pods[0].Finished, true)
	})
	e.Must(m.Delete(e.Ctx, e.GetPod(m, pods[0].Name)))
	e.Consistently("the Claim to stand", 2*time.Second, e.Stands(e.Hub, "job", h.Whole(1, 0)))
	e.SetPodStatus(m, pods[1].Name, h.Exited(0, "Completed"))
	e.WaitStanding(e.Hub, "job", h.Standing{Phase: atoll.ClaimCompleted, Reason: atoll.ReasonCompleted})
}

// onePerNode keeps the pods of a Pool on nodes of their own, so that few fill a member and they take no room from others.
func onePerNode(pool string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{atoll.LabelPool: pool}},
		}}}}
	}
}

func limitPods(e *h.Env, m *h.Cluster, pods string) {
	e.T.Helper()
	quota := &corev1.ResourceQuota{ObjectMeta: e.Meta("pods"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse(pods)}}}
	e.Must(m.Create(e.Ctx, quota))
	e.Eventually("the quota to be in force", func() error {
		e.Must(m.Get(e.Ctx, e.Key("pods"), quota))
		return h.Equal(len(quota.Status.Used), 1)
	})
}

// expectNoMoveWhilePodsStop fills a member, releases all of it, and requires that the replacements wait there.
func expectNoMoveWhilePodsStop(e *h.Env, replicas int, changes ...func(*corev1.PodTemplateSpec)) {
	e.T.Helper()
	full, overflow := e.Members[0], e.Members[1]
	const stop = 15 * time.Second
	e.CreatePool("web", int32(replicas), h.On(full, overflow), preferring(e, atoll.Preference{}, atoll.Preference{Tier: 1}), h.Pod(slices.Insert(changes, 0, h.StoppingIn(stop))...))
	e.WaitSpread("web", replicas, 0)
	claim := e.Bind(e.Hub, "web", "web", int32(replicas))
	history, released := recordPool(e, "web"), time.Now()
	e.Release(e.Hub, "web")
	e.WaitReplicasGone(claim.Status.Replicas...)
	e.WaitSpread("web", replicas, 0)
	if waited := time.Since(released); waited < stop-time.Second {
		e.Fatalf("the replacements were Ready after %s, so they never had to wait", waited)
	}
	expectTurnover(e, history, 0, 0, overflow)
	e.Must(h.Equal(e.WaitPoolReady("web").Status.Moves, nil))
}

func TestRealReplacementsWaitForPodsThatAreStopping(t *testing.T) {
	t.Parallel()
	t.Run("for their nodes", func(t *testing.T) {
		e := h.Shared(t)
		e.Local()
		expectNoMoveWhilePodsStop(e, len(e.Nodes(e.Members[0])), onePerNode("web"))
	})
	t.Run("for a kubelet that outlasts their grace period", func(t *testing.T) {
		e := h.Shared(t)
		e.Local()
		expectNoMoveWhilePodsStop(e, len(e.Nodes(e.Members[0])), onePerNode("web"), func(t *corev1.PodTemplateSpec) {
			t.Spec.TerminationGracePeriodSeconds = new(int64(1))
		})
	})
	t.Run("for their quota", func(t *testing.T) {
		e := h.Shared(t)
		e.Local()
		limitPods(e, e.Members[0], "2")
		expectNoMoveWhilePodsStop(e, 2)
	})
}

func TestKubeletsReplacementsWaitForPodsThatAreStopping(t *testing.T) {
	h.NeedKubelets(t)
	// As the first process of its container, sleep ignores SIGTERM. The member has one worker.
	expectNoMoveWhilePodsStop(h.Shared(t), 1, onePerNode("web"), runningScript("exec sleep 1d"))
}

func TestRealGroupWaitsForItsVolume(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m, size := e.Members[0], corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	spec := corev1.PersistentVolumeClaimSpec{AccessModes: modes, StorageClassName: &e.Namespace, Resources: corev1.VolumeResourceRequirements{Requests: size}}
	withDisk := func(t *corev1.PodTemplateSpec) {
		t.Spec.Volumes = []corev1.Volume{{Name: "disk", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
			VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: spec},
		}}}}
	}
	history := recordPool(e, "db")
	e.CreatePool("db", 1, h.On(m), groupOf(atoll.RecoveryNone, plainRole("api", 0), plainRole("store", 0, withDisk)))
	pod := byHostname(e.WaitLivePods(m, "db", 2))["store-0-0"]
	e.Consistently("the group to wait", 20*time.Second, func() error { return h.Equal(shareOn(e.GetPool("db"), m).Reason, "") })

	// The fleet runs no volume controllers, so the test does their work.
	disk := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: modes, Capacity: size, PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/disk"}},
	}}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e.Meta(pod.Name + "-disk"), Spec: spec}
	claim.Spec.VolumeName, claim.Annotations = disk.Name, map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}}
	e.Must(errors.Join(m.Create(e.Ctx, disk), m.Create(e.Ctx, claim)))
	e.WaitPoolReady("db")
	expectTurnover(e, history, 2, 0)
}

func TestRealMemberOnWhichPodsNeverStartGivesUpItsShare(t *testing.T) {
	t.Parallel()
	const byHand = `{"metadata":{"labels":{"` + fleet.StartLabel + `":"never"}}}`
	onStatus := func(change func(*corev1.PodStatus)) func(*h.Env, *h.Cluster, *corev1.Pod) {
		return func(e *h.Env, m *h.Cluster, pod *corev1.Pod) {
			change(&pod.Status)
			_ = m.Status().Update(e.Ctx, pod) // The next look tries again.
		}
	}
	for name, c := range map[string]struct {
		patch           string
		kubelet         func(*h.Env, *h.Cluster, *corev1.Pod)
		reason, mention string
	}{
		"gated":     {`{"spec":{"schedulingGates":[{"name":"example.com/never"}]}}`, nil, atoll.ReasonNotScheduled, "scheduling gate"},
		"scheduler": {`{"spec":{"schedulerName":"absent"}}`, nil, atoll.ReasonNotScheduled, "scheduler absent"},
		"rejected":  {byHand, onStatus(h.RejectedByKubelet), atoll.ReasonStartFailed, "OutOfcpu"},
		"container": {byHand, onStatus(func(s *corev1.PodStatus) {
			s.ContainerStatuses[0].State.Waiting = &corev1.ContainerStateWaiting{Reason: "CreateContainerError", Message: "no command specified"}
		}), atoll.ReasonStartFailed, "CreateContainerError"},
		"sandbox": {byHand, func(e *h.Env, m *h.Cluster, pod *corev1.Pod) {
			e.Must(client.IgnoreAlreadyExists(m.Create(e.Ctx, &corev1.Event{
				ObjectMeta: e.Meta(pod.Name), InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
				Reason: "FailedCreatePodSandBox", Message: `Failed to create pod sandbox: no runtime for "runsc" is configured`,
			})))
		}, atoll.ReasonStartFailed, "runsc"},
	} {
		t.Run(name, func(t *testing.T) {
			e := h.Shared(t)
			e.Local()
			good, bad := e.Members[0], e.Members[1]
			e.CreatePool("web", 4, h.On(good, bad), patchOn(bad, c.patch))
			e.Eventually("the share to move", func() error {
				for _, pod := range e.LivePods(bad, "web") {
					if c.kubelet != nil && len(pod.Status.ContainerStatuses) > 0 {
						c.kubelet(e, bad, &pod)
					}
				}
				return e.Spread("web", 4, 0)
			})
			waitShareReason(e, "web", bad, c.reason, c.mention)
		})
	}
	t.Run("but not one on which they are slow", func(t *testing.T) {
		e := h.Shared(t)
		e.Local()
		e.CreatePool("web", 4, h.On(e.Members[:2]...), patchOn(e.Members[1], `{"metadata":{"annotations":{"`+fleet.StartDelayAnnotation+`":"25s"}}}`))
		e.WaitSpread("web", 2, 2)
		e.Must(h.Equal(e.WaitPoolReady("web").Status.Moves, nil))
	})
}

func TestRealRunnerThatHasDoneItsJobIsReplacedAtOnce(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[0]
	e.CreatePool("runners", 1, h.On(m), h.Pod(runningOnce))
	// With a backoff, the tenth would have to wait for minutes.
	for range 10 {
		var pod corev1.Pod
		e.Eventually("the Ledger to record a Ready runner", func() error {
			var records []work.Replica
			for _, pod = range e.ReadyPods(m, "runners") {
				records = onlyPage(e, m).Spec.Replicas
				if slices.ContainsFunc(records, func(r work.Replica) bool { return r.Proven && r.Pods[0].UID == pod.UID && r.Backoff == nil }) {
					return nil
				}
			}
			return fmt.Errorf("it is %+v", records)
		})
		e.SetPodStatus(m, pod.Name, h.Exited(0, "Completed"))
	}
}

func TestRealClaimNamesAContainerThatRunsOutOfMemory(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	e.CreatePool("web", 1)
	m, pod := e.PodOf(e.Bind(e.Hub, "web", "web", 1).Status.Replicas[0])
	e.SetPodStatus(m, pod.Name, h.CrashLooping, func(s *corev1.PodStatus) {
		s.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}
	})
	e.Eventually("the explanation to name the cause", func() error {
		out, err := e.Atoll(e.Hub, "explain", "claim", "web", "-n", e.Namespace)
		return errors.Join(err, mentionsAll(out, "container main exited with code 137: OOMKilled", "raise its limit"))
	})
}

func TestRealPoolIsReadyWhileItRefillsItsBuffer(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	e.CreatePool("web", 0, h.On(e.Members[0]), h.Pod(startingIn(2*time.Second)), func(s *atoll.PoolSpec) {
		s.MaxReplicas, s.Buffer = new(int32(20)), &atoll.Buffer{Min: 4}
	})
	e.WaitPoolReady("web")
	pools, refills := h.Record[*atoll.Pool](e, &atoll.PoolList{}, e.Hub), 0
	for i := range int32(3) {
		e.Bind(e.Hub, fmt.Sprint("claim-", i), "web", 1)
		e.WaitPool("web", "to refill", func(p *atoll.Pool) error { return h.Equal(p.Status.ReadyReplicas, 5+i) })
	}
	for _, change := range pools.Changes() {
		s := change.Object.Status
		if !meta.IsStatusConditionTrue(s.Conditions, atoll.ConditionReady) || meta.IsStatusConditionTrue(s.Conditions, atoll.ConditionReconciling) {
			t.Fatalf("the Pool had the status %+v", s)
		} else if s.ReadyReplicas < s.DesiredReplicas {
			refills++
		}
	}
	e.Must(h.Equal(refills >= 3, true))
}

func TestRealClaimOnAStartingPoolTakesOneReplica(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	history := e.RecordPods(nil)
	const pools = 12
	for i := range pools {
		e.CreatePool(fmt.Sprint("web-", i), 3, h.Pod(startingIn(time.Second)))
		e.CreateClaim(e.Hub, fmt.Sprint("web-", i), fmt.Sprint("web-", i), 1)
	}
	for i := range pools {
		e.WaitPhase(e.Hub, fmt.Sprint("web-", i), atoll.ClaimBound)
		e.WaitPoolReady(fmt.Sprint("web-", i))
	}
	held := sets.New[string]()
	for _, change := range history.Changes() {
		if change.Object.Labels[atoll.LabelClaim] != "" {
			held.Insert(change.Object.Name)
		}
	}
	e.Must(h.Equal(held.Len(), pools))
}
