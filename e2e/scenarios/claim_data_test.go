package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	atollclient "github.com/atoll-dev/atoll/pkg/client"
)

const dataPath = "/run/claim"

func takingData(s *atoll.PoolSpec) { s.ClaimData = &atoll.DataMount{MountPath: dataPath} }

func carrying(task, secret string) func(*atoll.ClaimSpec) {
	return func(s *atoll.ClaimSpec) {
		s.Data = &atoll.ClaimData{Values: map[string]atoll.DataValue{"task": atoll.DataValue(task)}, SecretName: secret}
	}
}

// filesFor returns what the kubelet would show a pod of its Claim's data, and an error unless the pod has been told to read that.
func filesFor(e *h.Env, m *h.Cluster, pod *corev1.Pod) (map[string]string, error) {
	mounts := pod.Spec.Containers[0].VolumeMounts
	mount := mounts[slices.IndexFunc(mounts, func(v corev1.VolumeMount) bool { return v.MountPath == dataPath })]
	volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
	var secret corev1.Secret
	if err := m.Get(e.Ctx, client.ObjectKey{Namespace: pod.Namespace, Name: volume.Secret.SecretName}, &secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	files := map[string]string{}
	for name, content := range secret.Data {
		files[name] = string(content)
	}
	return files, h.Equal(pod.Annotations[work.AnnotationVersion], secret.ResourceVersion)
}

func waitFiles(e *h.Env, r atoll.BoundReplica, want map[string]string) {
	e.T.Helper()
	e.Eventually("the files of "+r.Name, func() error {
		m, pod := e.PodOf(r)
		got, err := filesFor(e, m, pod)
		return errors.Join(err, h.Equal(got, want))
	})
}

func waitDataFault(e *h.Env, at *h.Cluster, claim, reason string, words ...string) {
	e.T.Helper()
	e.WaitClaim(at, claim, "to have the fault "+reason, func(claim *atoll.Claim) error {
		c := ptr.Deref(meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionDataDelivered), metav1.Condition{})
		return errors.Join(h.Equal(c.Reason, reason), mentionsAll(c.Message, words...))
	})
}

func TestClaimDataFollowsItsHolderAndNoOther(t *testing.T) {
	onHubAndMember(t, func(checked *h.Checked, at, m *h.Cluster) {
		e := checked.Env
		e.CreatePool("jobs", 1, h.On(m), takingData, func(s *atoll.PoolSpec) { s.Recycle = atoll.RecycleReuse })
		e.WaitPoolReady("jobs")
		createAll(e, at, secretOf(source(e, "job"), "first"))
		runCommand(e, at, "atoll claim jobs -n $NS --name job --data task=a=b,c --data-secret job", 0)
		held := e.GetClaim(at, "job").Status.Replicas[0]
		waitFiles(e, held, map[string]string{"task": "a=b,c", "token": "first"})

		h.Edit(e, at, secretOf(e.Meta("job"), ""), func(s *corev1.Secret) { s.Data["token"] = []byte("second") })
		claims, err := atollclient.New(at.Config, e.Namespace)
		e.Must(err)
		job, err := claims.Get(e.Ctx, "job")
		e.Must(err)
		e.Must(job.SetData(e.Ctx, &atoll.ClaimData{Values: map[string]atoll.DataValue{"step": "2"}, SecretName: "job"}))
		want := map[string]string{"step": "2", "token": "second"}
		waitFiles(e, held, want)

		checked.DeletePod(e.PodOf(held))
		held = e.WaitStanding(at, "job", h.Whole(1, 1)).Status.Replicas[0]
		waitFiles(e, held, want)

		e.Must(at.Delete(e.Ctx, secretOf(e.Meta("job"), "")))
		waitDataFault(e, at, "job", atoll.ReasonSourceMissing, "Secret job", atoll.LabelDeliver)
		waitFiles(e, held, want)
		e.Must(job.SetData(e.Ctx, nil))
		waitDataFault(e, at, "job", "")
		waitFiles(e, held, nil)

		e.Must(job.Release(e.Ctx))
		next := e.Bind(at, "next", "jobs", 1).Status.Replicas[0]
		if next.Name == held.Name {
			e.Fatalf("%s was reused after it had had data", held.Name)
		}
		if err := job.SetData(e.Ctx, nil); !errors.Is(err, atollclient.ErrReleased) {
			e.Fatalf("the data of a released Claim: %v", err)
		}
		e.Release(at, "next")
		e.Must(h.Equal(e.Bind(at, "last", "jobs", 1).Status.Replicas[0].Name, next.Name))
		e.Eventually("no data to be left", func() error {
			var secrets corev1.SecretList
			return errors.Join(m.List(e.Ctx, &secrets, client.InNamespace(e.Namespace)), h.Equal(len(secrets.Items), 0))
		})
		waitParcels(e, m)
	})
}

func TestKubeletsShowAHeldPodItsData(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Exclusive(t) // It reports a time.
	const claims = 9
	// The pod notes when the file came, by the clock that it shares with this test.
	watching := runningScript("until [ -e " + dataPath + "/token ]; do usleep 20000; done; : >/state/seen; exec sleep 1d")
	e.CreatePool("jobs", claims, takingData, h.Pod(watching))
	e.WaitPoolReady("jobs")
	createAll(e, e.Hub, secretOf(source(e, "job"), "first"))
	var delays []time.Duration
	for i := range claims {
		claim := e.Bind(e.Hub, fmt.Sprint("job-", i), "jobs", 1, carrying(strconv.Itoa(i), "job"))
		m, pod := e.PodOf(claim.Status.Replicas[0])
		expectAnswer(e, m, pod.Name, "test -e /state/seen && cd "+dataPath+" && cat task token", fmt.Sprint(i, "first"))
		written, err := e.Exec(m, pod.Name, "stat -c %y /state/seen")
		e.Must(err)
		seen, err := time.Parse("2006-01-02 15:04:05.999999999 -0700", written)
		e.Must(err)
		delays = append(delays, seen.Sub(claim.Status.BoundAt.Time))
	}
	slices.Sort(delays)
	t.Logf("from Bound until the file was readable: p50 %s, of %s", delays[claims/2], delays)

	m, pod := e.PodOf(e.GetClaim(e.Hub, "job-0").Status.Replicas[0])
	start := time.Now()
	h.Edit(e, e.Hub, secretOf(e.Meta("job"), ""), func(s *corev1.Secret) { s.Data["token"] = []byte("second") })
	expectAnswer(e, m, pod.Name, "cat "+dataPath+"/token", "second")
	t.Logf("a rotated token was read after %s", time.Since(start))
	e.Must(h.Equal(e.GetPod(m, pod.Name).Status.ContainerStatuses[0].RestartCount, 0))
}
