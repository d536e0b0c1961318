package scenarios

import (
	"context"
	"errors"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestDependenciesComeBeforeThePodsAndGoWithTheLast(t *testing.T) {
	e := h.Shared(t)
	m, spare := e.Members[0], e.Members[1]
	all := append([]string{"Service web"}, ofRunners...)
	stop := e.Intercept(m, h.Writes{Resources: []string{"pods"}, Operations: []registration.OperationType{registration.Create}, If: "!request.dryRun"},
		func(context.Context, *admissionv1.AdmissionRequest) error {
			if err := hasCopies(e, m, all...); err != nil {
				t.Errorf("a pod came first: %v", err)
			}
			return nil
		})
	service := &corev1.Service{ObjectMeta: source(e, "web"), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80}}}}
	createAll(e, e.Hub, service, secretOf(source(e, "unnamed"), "stays"))
	createRunners(e, m, spare, listing(atoll.Dependency{Kind: atoll.KindService, Name: "web"}))
	e.WaitSpread("runners", 2, 0)
	stop()

	step(e, "a member reads only what its own replicas need", func(e *h.Env) {
		waitParcels(e, m, all...)
		waitParcels(e, spare)
		waitCopies(e, spare)
		for _, namespace := range []string{m.Name, e.Namespace, ""} {
			if err := e.AsAgent(spare).List(e.Ctx, &corev1.SecretList{}, client.InNamespace(namespace)); !apierrors.IsForbidden(err) {
				e.Fatalf("%s lists the Secrets of %q: %v", spare.Name, namespace, err)
			}
		}
		if err := e.AsAgent(m).Create(e.Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: m.Name, Name: "forged"}}); !apierrors.IsForbidden(err) {
			e.Fatalf("%s writes a Secret on the hub: %v", m.Name, err)
		}
	})
	history := recordPool(e, "runners")
	step(e, "edits follow, and a copy is mended", func(e *h.Env) {
		start := time.Now()
		h.Edit(e, e.Hub, configMapOf(e.Meta("settings"), ""), func(c *corev1.ConfigMap) { c.Data["setting"] = "two" })
		waitSetting(e, m, "settings", "two")
		e.T.Logf("the edit was seen on the member after %s", time.Since(start))
		h.Edit(e, m, configMapOf(e.Meta("settings"), ""), func(c *corev1.ConfigMap) { c.Data["setting"] = "meddled" })
		waitSetting(e, m, "settings", "two")
		e.Must(m.Delete(e.Ctx, configMapOf(e.Meta("settings"), "")))
		waitSetting(e, m, "settings", "two")

		before, after := &corev1.Service{}, &corev1.Service{}
		e.Must(m.Get(e.Ctx, e.Key("web"), before))
		h.Edit(e, e.Hub, service, func(s *corev1.Service) { s.Spec.Selector = map[string]string{"app": "web"} })
		e.Eventually("the Service to follow", func() error {
			return errors.Join(m.Get(e.Ctx, e.Key("web"), after), h.Equal(len(after.Spec.Selector), 1))
		})
		e.Must(errors.Join(h.Equal(after.Spec.ClusterIP, before.Spec.ClusterIP), h.Equal(after.Spec.Ports, before.Spec.Ports)))

		retyped := secretOf(source(e, "token"), "second")
		retyped.Type = "example.com/token"
		e.Must(errors.Join(e.Hub.Delete(e.Ctx, secretOf(e.Meta("token"), "")), e.Hub.Create(e.Ctx, retyped)))
		e.Eventually("a Secret of another type to follow", func() error {
			var got corev1.Secret
			return errors.Join(m.Get(e.Ctx, e.Key("token"), &got), h.Equal(got.Type, retyped.Type))
		})
		expectTurnover(e, history, 0, 0)
	})
	step(e, "a claimed pod keeps what its old template names", func(e *h.Env) {
		e.Bind(e.Hub, "job", "runners", 1)
		createAll(e, e.Hub, configMapOf(source(e, "next"), "new"))
		e.EditPool("runners", runnerOf("next"))
		e.WaitPool("runners", "to roll out", func(p *atoll.Pool) error { return h.Equal(p.Status.UpdatedReplicas, 1) })
		waitCopies(e, m, append([]string{"ConfigMap next"}, all...)...)
		h.Edit(e, e.Hub, configMapOf(e.Meta("settings"), ""), func(c *corev1.ConfigMap) { c.Data["setting"] = "three" })
		waitSetting(e, m, "settings", "three")
		e.Release(e.Hub, "job")
		now := append([]string{"ConfigMap next", "Service web"}, ofRunners[1:]...)
		waitCopies(e, m, now...)
		waitParcels(e, m, now...)
	})
	step(e, "Pools share a copy", func(e *h.Env) {
		e.CreatePool("other", 1, h.On(m), h.Pod(naming("next", "")))
		e.WaitPoolReady("other")
		var before, after corev1.ConfigMap
		e.Must(m.Get(e.Ctx, e.Key("next"), &before))
		e.Must(e.Hub.Delete(e.Ctx, e.GetPool("runners")))
		waitCopies(e, m, "ConfigMap next")
		e.Must(errors.Join(m.Get(e.Ctx, e.Key("next"), &after), h.Equal(after.UID, before.UID)))
		e.EditPool("other", sized(0))
		waitCopies(e, m)
		waitParcels(e, m)
	})
}

func TestWhatIsNotDeliveredIsNamedWithItsRemedy(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[0]
	step(e, "an unlabelled source, and then a deleted one", func(e *h.Env) {
		createAll(e, e.Hub, &corev1.ServiceAccount{ObjectMeta: e.Meta("runner")})
		e.CreatePool("unlabelled", 1, h.On(m), h.Pod(func(t *corev1.PodTemplateSpec) { t.Spec.ServiceAccountName = "runner" }))
		waitUndelivered(e, "unlabelled", atoll.ReasonSourceUnlabelled, m.Name, "label serviceaccount runner atoll.dev/deliver=true")
		runCommand(e, e.Hub, "atoll explain pool unlabelled -n $NS", 0, "SourceUnlabelled", "ServiceAccount runner")
		runCommand(e, e.Hub, "kubectl -n $NS label serviceaccount runner atoll.dev/deliver=true", 0)
		e.WaitPoolReady("unlabelled")
		waitUndelivered(e, "unlabelled", "")

		history := recordPool(e, "unlabelled")
		e.Must(e.Hub.Delete(e.Ctx, &corev1.ServiceAccount{ObjectMeta: e.Meta("runner")}))
		waitUndelivered(e, "unlabelled", atoll.ReasonSourceMissing, "ServiceAccount runner", "create or label it")
		e.Must(hasCopies(e, m, "ServiceAccount runner"))
		expectTurnover(e, history, 0, 0)
	})
	step(e, "an object of the member's own", func(e *h.Env) {
		createAll(e, m, configMapOf(e.Meta("own"), "member's"))
		e.CreatePool("own", 1, h.On(m), h.Pod(naming("own", "")))
		e.WaitPoolReady("own")
		waitUndelivered(e, "own", "")
		createAll(e, e.Hub, configMapOf(source(e, "own"), "hub's"))
		waitUndelivered(e, "own", atoll.ReasonNameTaken, "its own ConfigMap own", "delete it there")
		e.Must(e.Hub.Delete(e.Ctx, e.GetPool("own")))
		waitNothingLeft(e, "own")
		waitSetting(e, m, "own", "member's")
	})
	step(e, "a token", func(e *h.Env) {
		token := &corev1.Secret{ObjectMeta: source(e, "account"), Type: corev1.SecretTypeServiceAccountToken}
		token.Annotations = map[string]string{corev1.ServiceAccountNameKey: "default"}
		createAll(e, e.Hub, token)
		e.CreatePool("token", 1, h.On(m), h.Pod(naming("", "account")))
		waitUndelivered(e, "token", atoll.ReasonSourceRefused, "Secret account", "never travels")
		waitParcels(e, m)
	})
	step(e, "pods wait for what is listed", func(e *h.Env) {
		e.CreatePool("isolated", 1, h.On(m), listing(atoll.Dependency{Kind: atoll.KindNetworkPolicy, Name: "wall"}))
		waitShareReason(e, "isolated", m, atoll.ReasonMissingDependency, "its pods wait", "NetworkPolicy wall")
		e.Must(h.Equal(len(e.Pods(m, "isolated")), 0))
		createAll(e, e.Hub, &networkingv1.NetworkPolicy{ObjectMeta: source(e, "wall")})
		e.WaitPoolReady("isolated")
	})
}

func TestRealDependenciesFollowAFailoverAndOutlastTheHub(t *testing.T) {
	e := h.Exclusive(t)
	first, spare := e.Members[0], e.Members[1]
	createRunners(e, first, spare, func(s *atoll.PoolSpec) { s.Failover.Failback = new(false) })
	e.WaitSpread("runners", 2, 0)
	mend := e.Break(h.NodesDown, first)
	e.WaitSpread("runners", h.Any, 2)
	mend()
	waitCopies(e, first)
	waitParcels(e, first)

	e.Break(h.LinkCut, spare)
	e.Restart(spare)
	lost := e.LivePods(spare, "runners")[0]
	e.Must(spare.Delete(e.Ctx, &lost))
	e.WaitGone(spare, &lost)
	e.WaitSpread("runners", h.Any, 2)
	e.Must(hasCopies(e, spare, ofRunners...))
}

func TestRealAgentWithoutDeliveryIsKeptFromPoolsThatNeedIt(t *testing.T) {
	e := h.Exclusive(t)
	m := e.Members[0]
	restart := func(flags ...string) {
		e.Must(errors.Join(e.Local().Stop(e.Ctx, m.Name), e.Local().Start(e.Ctx, m.Name, flags...)))
		e.Eventually("the hub to hear of it", func() error { return h.Equal(e.GetMember(m).Status.Delivery, len(flags) == 0) })
	}
	restart("--delivery=false")
	defer restart()
	createAll(e, e.Hub, secretOf(source(e, "token"), "unsent"))
	e.CreatePool("plain", 1, h.On(m), h.Pod(naming("", "token")))
	e.CreatePool("data", 1, h.On(m), takingData)
	e.Must(mentionsAll(e.WaitPoolCondition("data", atoll.ConditionReady, metav1.ConditionFalse, atoll.ReasonNoEligibleMember), "delivery off", "--delivery"))
	e.WaitPoolReady("plain")
	waitParcels(e, m)
	runCommand(e, e.Hub, "atoll doctor", 0, "off on: "+m.Name)
}
