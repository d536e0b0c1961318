package scenarios

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/pkg/names"
)

const enforce = "pod-security.kubernetes.io/enforce"

func TestNamespacesOnMembersAreAsStrictAsTheHubs(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m, lax := e.Members[0], e.Members[1]
	team := e.Guest("a", map[string]string{enforce: "baseline"})
	namespace := func() *corev1.Namespace {
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: team.Namespace}}
	}
	t.Cleanup(func() { e.Must(e.Hub.DeleteAllOf(e.Ctx, &atoll.Pool{}, client.InNamespace(team.Namespace))) })

	team.CreatePool("root", 1, h.On(m), h.Pod(func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	}))
	waitShareReason(team, "root", m, atoll.ReasonPodRefused, "PodSecurity", "baseline")
	e.Must(h.Equal(len(team.Pods(m, "root")), 0))

	createAll(e, lax, namespace())
	team.CreatePool("plain", 1, h.On(lax))
	team.WaitPoolReady("plain")
	h.Edit(e, e.Hub, namespace(), func(n *corev1.Namespace) { n.Labels[enforce] = "restricted" })
	e.Eventually("the agent's namespace to follow", func() error {
		got := namespace()
		return errors.Join(m.Get(e.Ctx, client.ObjectKeyFromObject(got), got), h.Equal(got.Labels[enforce], "restricted"))
	})
	for at, says := range map[*h.Cluster]string{e.Hub: team.Namespace + " on " + lax.Name, lax: team.Namespace} {
		e.Eventually("the doctor to name the member's own namespace", func() error {
			out, _ := e.Atoll(at, "doctor")
			return mentionsAll(out, says+" (privileged, not restricted)")
		})
	}
}

func TestAValueOfASecretIsFoundNowhereElse(t *testing.T) {
	e := h.Shared(t)
	m := e.Members[0]
	// Its length is a multiple of three, so that it is found in base64 too.
	marker := "marker" + names.Hash(e.Namespace, 18)
	planted := func(name string) *corev1.Secret {
		secret := secretOf(source(e, name), marker)
		secret.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: marker}
		return secret
	}
	// A policy engine may quote what it refuses.
	stop := e.Intercept(m, h.Writes{Resources: []string{"secrets"}, Operations: []registration.OperationType{registration.Create}, If: "request.userInfo.username.contains('atoll')"},
		func(_ context.Context, r *admissionv1.AdmissionRequest) error {
			return apierrors.NewForbidden(corev1.Resource("secrets"), r.Name, fmt.Errorf("%s: %s", marker, r.Object.Raw))
		})
	createAll(e, e.Hub, planted("token"), planted("job"))
	createAll(e, m, planted("local"))
	e.CreatePool("needy", 1, h.On(m), h.Pod(naming("", "token")))
	e.CreatePool("jobs", 2, h.On(m), takingData, withVolume(e))
	e.Bind(e.Hub, "job", "jobs", 1, carrying("1", "job"))
	e.Bind(m, "local", "jobs", 1, carrying("2", "local"))
	waitUndelivered(e, "needy", atoll.ReasonDeliveryFailed, "Secret token", "403")
	waitDataFault(e, e.Hub, "job", atoll.ReasonDeliveryFailed, "403")
	waitDataFault(e, m, "local", atoll.ReasonDeliveryFailed, "403")
	texts := everyObject(e)

	stop()
	e.WaitPoolReady("needy")
	expectVolumeToSurvive(e)
	waitFiles(e, e.GetClaim(e.Hub, "job").Status.Replicas[0], map[string]string{"task": "1", "token": marker})
	waitFiles(e, e.GetClaim(m, "local").Status.Replicas[0], map[string]string{"task": "2", "token": marker})
	for place, text := range everyObject(e) {
		texts[place] += text
	}
	for _, c := range []*h.Cluster{e.Hub, m} {
		log, err := os.ReadFile(e.Local().Log(c.Name))
		e.Must(err)
		texts["the log of "+c.Name], texts["the metrics of "+c.Name] = string(log), fmt.Sprint(scrapeMetrics(e, c))
	}
	for _, line := range []string{"atoll status -n $NS -o json", "atoll explain pool needy -n $NS", "atoll explain claim job -n $NS"} {
		texts[line] = runCommand(e, e.Hub, line, 0).all.String()
	}

	var found []string
	for place, text := range texts {
		if strings.Contains(text, marker) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(marker))) {
			found = append(found, place)
		}
	}
	e.Must(h.Equal(slices.Sorted(slices.Values(found)), []string{"secrets on hub", "secrets on " + m.Name}))
}

// everyObject returns the JSON of all that is in the scenario's namespace on the hub and on the first member, and in that
// member's namespace on the hub, by its resource and cluster.
func everyObject(e *h.Env) map[string]string {
	e.T.Helper()
	texts := map[string]string{}
	for c, namespaces := range map[*h.Cluster][]string{e.Hub: {e.Namespace, e.Members[0].Name}, e.Members[0]: {e.Namespace}} {
		server := discovery.NewDiscoveryClientForConfigOrDie(c.Config)
		groups, err := server.ServerPreferredNamespacedResources()
		e.Must(err)
		for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list"}}, groups) {
			root := "/apis/" + group.GroupVersion
			if group.GroupVersion == "v1" {
				root = "/api/v1"
			}
			for _, kind := range group.APIResources {
				for _, namespace := range namespaces {
					text, err := server.RESTClient().Get().AbsPath(root, "namespaces", namespace, kind.Name).DoRaw(e.Ctx)
					e.Must(err)
					texts[kind.Name+" on "+c.Name] += string(text)
				}
			}
		}
	}
	return texts
}
