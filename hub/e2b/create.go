package e2b

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/client"
	"github.com/atoll-dev/atoll/pkg/wire"
)

const (
	// bindTimeout is how long a sandbox waits for a replica that is starting. The Claim keeps it, should the gateway die.
	bindTimeout = 50 * time.Second
	// exhaustedFor is how long it waits in a Pool that has nothing left, since a release may be on its way.
	exhaustedFor = 2 * time.Second
)

// newSandbox is the request of create. It names what is not served too, so that none of it is accepted and ignored.
type newSandbox struct {
	timeoutBody
	TemplateID string            `json:"templateID"`
	Metadata   map[string]string `json:"metadata"`
	EnvVars    map[string]string `json:"envVars"`

	Network       map[string]json.RawMessage `json:"network"`
	AllowInternet *bool                      `json:"allow_internet_access"`
	AutoPause     bool                       `json:"autoPause"`
	AutoResume    struct{ Enabled bool }     `json:"autoResume"`
	MCP           map[string]json.RawMessage `json:"mcp"`
	IAM           map[string]json.RawMessage `json:"iam"`
	VolumeMounts  []json.RawMessage          `json:"volumeMounts"`
}

const allowPublic = "allowPublicTraffic"

// check returns an error for a request that asks for what a Claim cannot give.
func (n *newSandbox) check() error {
	rules := slices.DeleteFunc(slices.Sorted(maps.Keys(n.Network)), func(key string) bool { return key == allowPublic })
	switch {
	case len(rules) > 0:
		return notServed("the network option %s: give the Pool's pods a NetworkPolicy", rules[0])
	case !ptr.Deref(n.AllowInternet, true):
		return notServed("a sandbox without internet access: give the Pool's pods a NetworkPolicy")
	case n.AutoPause || n.AutoResume.Enabled:
		return notServed("pausing a sandbox: leave out the lifecycle option")
	case n.MCP != nil || len(n.IAM) > 0 || len(n.VolumeMounts) > 0:
		return notServed("the options mcp, iam and volumeMounts: put what they need in the Pool's template")
	case len(validation.IsDNS1123Subdomain(n.TemplateID)) > 0:
		return errorf(http.StatusNotFound, "the template %.100q cannot be the name of a Pool", n.TemplateID)
	}
	return nil
}

// fit returns an error unless a Pool's replicas can be sandboxes.
func fit(pool *atoll.Pool) error {
	if pool.Spec.Recycle == atoll.RecycleReuse {
		return errorf(http.StatusBadRequest, "the Pool %s reuses its pods, so a sandbox would find what the last one left: set its recycle to Delete", pool.Name)
	}
	return (&wire.Request{Kind: wire.Exec}).AllowedBy(pool.Name, pool.Spec.Access)
}

// sizeOf returns the CPUs and the memory of a Pool's first pod: its limits, or else its requests.
func sizeOf(pool *atoll.Pool) (cpus, megabytes int64) {
	template := pool.Spec.Template
	if len(pool.Spec.Roles) > 0 {
		template = &pool.Spec.Roles[0].Template
	}
	var pod corev1.Pod
	if template == nil || json.Unmarshal(template.Raw, &pod) != nil {
		return 0, 0
	}
	size := resource.PodRequests(&pod, resource.PodResourcesOptions{})
	maps.Copy(size, resource.PodLimits(&pod, resource.PodResourcesOptions{}))
	return size.Cpu().Value(), size.Memory().Value() >> 20
}

func create(c *caller, w http.ResponseWriter, r *http.Request) error {
	ctx, name := r.Context(), "e2b-"+rand.String(12)
	// No role names a Claim that is yet to be made, and the gateway remembers the answers for every Claim.
	user, err := c.may(ctx, wire.Exec, everyClaim)
	if err != nil {
		return err
	}
	opensPorts, err := c.opensPorts(ctx, everyClaim)
	if err != nil {
		return err
	}
	body, err := readBody[newSandbox](w, r)
	timeout, badTimeout := body.duration()
	env, badEnv := assignments(body.EnvVars)
	if err := cmp.Or(err, badTimeout, badEnv, body.check()); err != nil {
		return err
	}
	claim, err := c.acquire(ctx, name, &body, timeout)
	if err != nil {
		return err
	}
	object := claim.Object()
	if len(env) > 0 {
		// The values go to a file in the pod, and to no object.
		_, err = (&sandbox{c.calls, access{user, c.namespace, name, object.UID}, ""}).output(ctx, "environment", nil, quote(env))
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		// Nobody has learnt of the sandbox, so nobody else would kill it.
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		return errors.Join(err, claim.Release(cleanup))
	}
	reply(w, http.StatusCreated, c.withTokens(object, user, opensPorts))
	return nil
}

func (c *caller) acquire(ctx context.Context, name string, body *newSandbox, timeout time.Duration) (*client.Claim, error) {
	pool, err := c.claims.Pool(ctx, body.TemplateID)
	if apierrors.IsNotFound(err) {
		return nil, errorf(http.StatusNotFound, "there is no Pool %s in namespace %s: a template is the name of a Pool", body.TemplateID, c.namespace)
	} else if err != nil {
		return nil, err
	}
	kept := record{Metadata: body.Metadata, Private: string(body.Network[allowPublic]) == "false"}
	kept.CPUCount, kept.MemoryMB = sizeOf(pool)
	text, err := json.Marshal(kept)
	if err := cmp.Or(err, fit(pool)); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	giveUp, exhausted := time.AfterFunc(callTimeout, cancel), false
	defer giveUp.Stop()
	return c.claims.Acquire(ctx, client.Request{
		Name: name, Labels: map[string]string{labelSandbox: "true"}, Annotations: map[string]string{annotationRecord: string(text)},
		Spec: atoll.ClaimSpec{
			Pool: pool.Name, OnLoss: atoll.OnLossFail, TTL: &metav1.Duration{Duration: timeout}, BindTimeout: &metav1.Duration{Duration: bindTimeout},
		},
		Progress: func(s atoll.ClaimStatus) {
			ready, before := meta.FindStatusCondition(s.Conditions, atoll.ConditionReady), exhausted
			if exhausted = ready != nil && ready.Reason == atoll.ReasonPoolExhausted; !exhausted {
				giveUp.Stop()
			} else if !before {
				giveUp.Reset(exhaustedFor)
			}
		},
	})
}
