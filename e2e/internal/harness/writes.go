package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Writes picks API writes.
type Writes struct {
	// Resources are as in "pods" or "claims/status", in any API group.
	Resources []string
	// Operations are all, if there are none. A patch is an UPDATE.
	Operations []registration.OperationType
	// Namespace is the scenario's by default.
	Namespace string
	// If is a CEL condition on request, object and oldObject.
	If string
}

// Refuse makes a cluster refuse some writes as Forbidden, until allow is called or the test ends.
func (e *Env) Refuse(c *Cluster, writes Writes) (allow func()) {
	e.T.Helper()
	g := e.newGate(writes)
	match := &registration.MatchResources{NamespaceSelector: g.namespaces}
	for _, rule := range g.rules {
		match.ResourceRules = append(match.ResourceRules, registration.NamedRuleWithOperations{RuleWithOperations: rule})
	}
	return g.install(e, c,
		&registration.ValidatingAdmissionPolicy{
			ObjectMeta: metav1.ObjectMeta{Name: g.name},
			Spec: registration.ValidatingAdmissionPolicySpec{
				MatchConstraints: match, MatchConditions: g.conditions,
				Validations: []registration.Validation{{Expression: "false", Message: "refused by the scenario", Reason: new(metav1.StatusReasonForbidden)}},
			},
		},
		&registration.ValidatingAdmissionPolicyBinding{
			ObjectMeta: metav1.ObjectMeta{Name: g.name},
			Spec:       registration.ValidatingAdmissionPolicyBindingSpec{PolicyName: g.name, ValidationActions: []registration.ValidationAction{registration.Deny}},
		})
}

// Intercept has decide admit some writes, until stop is called or the test ends. An error fails the write with status
// 500, or with its own if it is an API status. To make the write hang, decide waits: ctx ends on stop, and when the API
// server gives up after 30 seconds. It needs the local fleet.
func (e *Env) Intercept(c *Cluster, writes Writes, decide func(ctx context.Context, request *admissionv1.AdmissionRequest) error) (stop func()) {
	e.T.Helper()
	e.Local()
	g := e.newGate(writes)
	active, cancel := context.WithCancel(e.Ctx)
	server := httptest.NewTLSServer(webhook(func(ctx context.Context, request *admissionv1.AdmissionRequest) error {
		if request.Name == g.name {
			return errors.New("a probe")
		}
		if active.Err() != nil {
			return nil
		}
		ctx, done := context.WithCancel(ctx)
		defer done()
		defer context.AfterFunc(active, done)()
		return decide(ctx, request)
	}))
	e.T.Cleanup(server.Close)
	remove := g.install(e, c, &registration.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: g.name},
		Webhooks: []registration.ValidatingWebhook{{
			Name: g.name + ".e2e.atoll.dev", Rules: g.rules, NamespaceSelector: g.namespaces, MatchConditions: g.conditions,
			SideEffects: new(registration.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"}, TimeoutSeconds: new(int32(30)),
			ClientConfig: registration.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
		}},
	})
	return e.untilEnd(func() { cancel(); remove() })
}

func webhook(decide func(context.Context, *admissionv1.AdmissionRequest) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
			http.Error(w, "not an AdmissionReview", http.StatusBadRequest)
			return
		}
		err := decide(r.Context(), review.Request)
		review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: err == nil}
		if status := (interface{ Status() metav1.Status })(nil); errors.As(err, &status) {
			review.Response.Result = new(status.Status())
		} else if err != nil {
			review.Response.Result = &metav1.Status{Code: http.StatusInternalServerError, Message: err.Error()}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}
}

// gate matches some writes, and also a ConfigMap of its own name, whose refusal shows that the gate is in force.
type gate struct {
	name, namespace string
	namespaces      *metav1.LabelSelector
	rules           []registration.RuleWithOperations
	conditions      []registration.MatchCondition
}

func (e *Env) newGate(w Writes) gate {
	g := gate{name: "gate-" + rand.String(8), namespace: cmp.Or(w.Namespace, e.Namespace)}
	g.namespaces = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: g.namespace}}
	if len(w.Operations) == 0 {
		w.Operations = []registration.OperationType{registration.OperationAll}
	}
	rule := func(resources []string, operations ...registration.OperationType) registration.RuleWithOperations {
		return registration.RuleWithOperations{Operations: operations, Rule: registration.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: resources}}
	}
	g.rules = []registration.RuleWithOperations{rule(w.Resources, w.Operations...), rule([]string{"configmaps"}, registration.Create)}
	g.conditions = []registration.MatchCondition{{
		Name:       "chosen",
		Expression: fmt.Sprintf("request.resource.resource == 'configmaps' ? request.name == '%s' : (%s)", g.name, cmp.Or(w.If, "true")),
	}}
	return g
}

func (g gate) install(e *Env, c *Cluster, objects ...client.Object) (remove func()) {
	e.T.Helper()
	probe := func() error {
		return c.Create(e.Ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace, Name: g.name}}, client.DryRunAll)
	}
	remove = e.untilEnd(func() {
		for _, obj := range objects {
			e.Must(client.IgnoreNotFound(c.Delete(e.Ctx, obj)))
		}
		e.Eventually("writes to be admitted again", probe)
	})
	for _, obj := range objects {
		e.Must(c.Create(e.Ctx, obj))
	}
	e.Eventually("writes to be stopped", func() error {
		if err := probe(); err == nil || !strings.Contains(err.Error(), "denied") {
			return errors.Join(errors.New("the probe was not denied"), err)
		}
		return nil
	})
	return remove
}
