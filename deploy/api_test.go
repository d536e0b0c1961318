package deploy_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/deploy/deploytest"
	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAPI(t *testing.T) {
	t.Parallel()
	config := fleettest.APIServer(t)
	deploytest.Check(t, deploytest.Install(t.Context(), config, deploy.Hub()))
	c := must(client.New(config, client.Options{Scheme: deploy.Scheme(), FieldValidation: metav1.FieldValidationStrict}))
	c = client.NewNamespacedClient(c, "default")
	t.Run("the examples apply and show every field", func(t *testing.T) { testExamples(t, c) })
	t.Run("the server's defaults are the getters'", func(t *testing.T) { testDefaults(t, c) })
	t.Run("bad input is refused with the field named", func(t *testing.T) { testBadInput(t, c) })
	t.Run("a Claim changes only in size, life and data", func(t *testing.T) { testClaimChanges(t, c) })
	t.Run("what is accepted can be written back", func(t *testing.T) { testRoundTrip(t, c) })
}

// object builds what a user would type, mistakes included.
func object(kind, name, spec string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	text := "{apiVersion: atoll.dev/v1alpha1, kind: " + kind + ", metadata: {name: " + name + "}, spec: {" + spec + "}}"
	if err := u.UnmarshalJSON(must(yaml.YAMLToJSON([]byte(text)))); err != nil {
		panic(err)
	}
	return u
}

func testExamples(t *testing.T, c client.Client) {
	var all string
	for _, path := range must(filepath.Glob("examples/*.yaml")) {
		text := must(os.ReadFile(path))
		all += string(text)
		for document := range bytes.SplitSeq(text, []byte("\n---\n")) {
			u := &unstructured.Unstructured{}
			if err := u.UnmarshalJSON(must(yaml.YAMLToJSON(document))); err != nil {
				t.Fatalf("%s: %v", path, err)
			}
			if err := c.Create(t.Context(), u, client.DryRunAll); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	fields := sets.New[string]()
	for _, spec := range []reflect.Type{reflect.TypeFor[atoll.PoolSpec](), reflect.TypeFor[atoll.ClaimSpec](), reflect.TypeFor[atoll.MemberSpec]()} {
		addFields(fields, spec)
	}
	for _, field := range sets.List(fields) {
		if !strings.Contains(all, field+":") {
			t.Errorf("no example shows the field %s", field)
		}
	}
}

func addFields(fields sets.Set[string], t reflect.Type) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.PkgPath() != reflect.TypeFor[atoll.Pool]().PkgPath() {
		return
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields.Insert(name)
		addFields(fields, field.Type)
	}
}

func testDefaults(t *testing.T, c client.Client) {
	pool := &atoll.Pool{}
	claim := &atoll.Claim{}
	member := &atoll.Member{}
	for stored, u := range map[client.Object]*unstructured.Unstructured{
		pool:   object("Pool", "defaults", "maxReplicas: 5, buffer: {}, roles: [{name: a, template: {}}], placement: {preferences: [{}]}"),
		claim:  object("Claim", "defaults", "pool: p"),
		member: object("Member", "defaults", ""),
	} {
		if err := c.Create(t.Context(), u); err != nil {
			t.Fatal(err)
		}
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(u), stored); err != nil {
			t.Fatal(err)
		}
	}
	var (
		none atoll.PoolSpec
		got  = pool.Spec
	)
	duration := func(d *metav1.Duration) string { return d.Duration.String() }
	for field, pair := range map[string][2]any{
		"replicas":               {none.GetReplicas(), *got.Replicas},
		"recycle":                {atoll.RecycleDelete, got.Recycle},
		"scaleDownDelay":         {new(atoll.Buffer).GetScaleDownDelay().String(), duration(got.Buffer.ScaleDownDelay)},
		"instances":              {new(atoll.Role).GetInstances(), *got.Roles[0].Instances},
		"policy":                 {none.Recovery.GetPolicy(), got.Recovery.Policy},
		"gracePeriod":            {none.Recovery.GetGracePeriod().String(), duration(got.Recovery.GracePeriod)},
		"timeout":                {none.Recovery.GetTimeout().String(), duration(got.Recovery.Timeout)},
		"strategy":               {none.Placement.GetStrategy(), got.Placement.Strategy},
		"weight":                 {new(atoll.Preference).GetWeight(), *got.Placement.Preferences[0].Weight},
		"nodeGracePeriod":        {none.Failover.GetNodeGracePeriod().String(), duration(got.Failover.NodeGracePeriod)},
		"memberGracePeriod":      {none.Failover.GetMemberGracePeriod().String(), duration(got.Failover.MemberGracePeriod)},
		"claimGracePeriod":       {none.Failover.GetClaimGracePeriod().String(), duration(got.Failover.ClaimGracePeriod)},
		"failback":               {none.Failover.GetFailback(), *got.Failover.Failback},
		"nodeSuspicionPeriod":    {none.Failover.GetNodeSuspicionPeriod().String(), duration(got.Failover.NodeSuspicionPeriod)},
		"failbackAfter":          {none.Failover.GetFailbackAfter().String(), duration(got.Failover.FailbackAfter)},
		"maxUnavailable":         {none.Rollout.GetMaxUnavailable(), *got.Rollout.MaxUnavailable},
		"maxSurge":               {none.Rollout.GetMaxSurge(), *got.Rollout.MaxSurge},
		"claim replicas":         {new(atoll.ClaimSpec).GetReplicas(), *claim.Spec.Replicas},
		"claim preemptionPolicy": {atoll.PreemptNever, claim.Spec.PreemptionPolicy},
		"claim onLoss":           {atoll.OnLossRebind, claim.Spec.OnLoss},
		"member drain":           {atoll.DrainNone, member.Spec.Drain},
	} {
		if diff := cmp.Diff(pair[0], pair[1]); diff != "" {
			t.Errorf("%s (-Go +server):\n%s", field, diff)
		}
	}
}

func wantRefusal(t *testing.T, input string, err error, want string) {
	t.Helper()
	if !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want a refusal that says %q", input, err, want)
	}
}

func testBadInput(t *testing.T, c client.Client) {
	const pod = "template: {}, "
	var seventeenRoles string
	for name := range strings.SplitSeq("abcdefghijklmnopq", "") {
		seventeenRoles += "{name: r" + name + ", template: {}},"
	}
	for _, bad := range []struct{ kind, spec, want string }{
		{"Pool", pod + "replicas: -1", "spec.replicas"},
		{"Pool", pod + "replicas: 100001", "spec.replicas"},
		{"Pool", pod + "replicas: many", "spec.replicas"},
		{"Pool", pod + "replica: 3", "spec.replica"},
		{"Pool", "replicas: 1", "spec.template"},
		{"Pool", "template: busybox", "spec.template"},
		{"Pool", pod + "failover: {nodeGracePeriod: soon}", "spec.failover.nodeGracePeriod"},
		{"Pool", pod + "failover: {nodeGracePeriod: -5s}", "spec.failover.nodeGracePeriod"},
		{"Pool", pod + "failover: {claimGracePeriod: 60}", "spec.failover.claimGracePeriod"},
		{"Pool", pod + "failover: {nodeSuspicionPeriod: -20s}", "spec.failover.nodeSuspicionPeriod"},
		{"Pool", pod + "failover: {failbackAfter: 1d}", "spec.failover.failbackAfter"},
		{"Pool", pod + "failover: {failbackAfter: 99999h60m}", "spec.failover.failbackAfter"},
		{"Pool", pod + "failover: {memberGracePeriod: 1s}", "spec.failover.memberGracePeriod"},
		{"Pool", pod + "failover: {memberGracePeriod: 5ns}", "spec.failover.memberGracePeriod"},
		{"Pool", pod + "recovery: {policy: Restart}", "spec.recovery.policy"},
		{"Pool", pod + "recovery: {gracePeriod: ''}", "spec.recovery.gracePeriod"},
		{"Pool", pod + "recovery: {timeout: 1w}", "spec.recovery.timeout"},
		{"Pool", pod + "recovery: {startupTimeout: 1 h}", "spec.recovery.startupTimeout"},
		{"Pool", pod + "buffer: {min: 1}", "spec.maxReplicas"},
		{"Pool", pod + "replicas: 5, maxReplicas: 4", "spec.maxReplicas"},
		{"Pool", pod + "maxReplicas: 9, buffer: {min: 3, max: 2}", "spec.buffer.min"},
		{"Pool", pod + "maxReplicas: 9, buffer: {scaleDownDelay: 1d}", "spec.buffer.scaleDownDelay"},
		{"Pool", pod + "access: {ports: [{port: 0}]}", "spec.access.ports[0].port"},
		{"Pool", pod + "access: {ports: [{port: 90, endPort: 80}]}", "spec.access.ports[0].endPort"},
		{"Pool", pod + "claims: {retention: 1d}", "spec.claims.retention"},
		{"Pool", pod + "claims: {maxTTL: 0s}", "spec.claims.maxTTL"},
		{"Pool", pod + "claims: {defaultTTL: 2h, maxTTL: 1h}", "spec.claims.defaultTTL"},
		{"Pool", pod + "claims: {namespaces: [{maxReplicas: 1}]}", "spec.claims.namespaces[0].selector"},
		{"Pool", pod + "claimData: {mountPath: data}", "spec.claimData.mountPath"},
		{"Pool", pod + "claimData: {mountPath: /}", "spec.claimData.mountPath"},
		{"Pool", pod + "claimData: {mountPath: /a/..}", "spec.claimData.mountPath"},
		{"Pool", pod + "deliver: [{kind: RoleBinding, name: a}]", "spec.deliver[0].kind"},
		{"Pool", pod + "deliver: [{kind: Secret, name: a/b}]", "spec.deliver[0].name"},
		{"Pool", pod + "roles: [{name: a, template: {}}]", "spec.roles: Forbidden"},
		{"Pool", "roles: []", "spec.roles"},
		{"Pool", "roles: [" + seventeenRoles + "]", "spec.roles: Too many"},
		{"Pool", "roles: [{name: a}]", "spec.roles[0].template"},
		{"Pool", "roles: [{name: A, template: {}}]", "spec.roles[0].name"},
		{"Pool", "roles: [{name: a, template: {}}, {name: a, template: {}}]", "spec.roles[1]: Duplicate"},
		{"Pool", "roles: [{name: a, template: {}, startsAfter: [b]}]", "startsAfter"},
		{"Pool", "roles: [{name: a, template: {}, startsAfter: [a]}]", "startsAfter"},
		{"Pool", "roles: [{name: a, template: {}, instances: 2, minAvailable: 3}]", "spec.roles[0].minAvailable"},
		{"Pool", "roles: [{name: a, template: {}, instances: 2, workers: 256}]", "at most 512 pods"},
		{"Pool", "roles: [{name: a, template: {}, workerTemplate: {}}]", "spec.roles[0].workerTemplate"},
		{"Pool", pod + "placement: {preferences: [{weight: -1}]}", "spec.placement.preferences[0].weight"},
		{"Pool", pod + "placement: {preferences: [{minReplicas: 3, maxReplicas: 2}]}", "spec.placement.preferences[0].minReplicas"},
		{"Pool", pod + "placement: {preferences: [{tier: 3000000000}]}", "spec.placement.preferences[0].tier"},
		{"Pool", pod + "placement: {memberSelector: {matchLabels: {gpu: true}}}", "spec.placement.memberSelector"},
		{"Pool", pod + "rollout: {maxSurge: 0, maxUnavailable: 0%}", "spec.rollout.maxSurge"},
		{"Pool", pod + "rollout: {maxSurge: lots}", "spec.rollout.maxSurge"},
		{"Pool", pod + "rollout: {maxUnavailable: -1}", "spec.rollout.maxUnavailable"},
		{"Pool", pod + "overrides: [{role: a}]", "spec.overrides[0].patch"},
		{"Claim", "", "spec.pool"},
		{"Claim", "pool: p, ttl: 1d", "spec.ttl"},
		{"Claim", "pool: p, idleTimeout: 0s", "spec.idleTimeout"},
		{"Claim", "pool: p, bindTimeout: 5", "spec.bindTimeout"},
		{"Claim", "pool: p, replicas: 0", "spec.replicas"},
		{"Claim", "pool: p, maxLosses: -1", "spec.maxLosses"},
		{"Claim", "pool: p, poolNamespace: A", "spec.poolNamespace"},
		{"Claim", "pool: p, data: {values: {a/b: x}}", "keys become file names"},
		{"Claim", "pool: p, data: {values: {..data: x}}", "keys become file names"},
		{"Claim", "pool: p, data: {values: {a: 42}}", "spec.data.values"},
		{"Claim", "pool: p, data: {values: {a: x, b: " + strings.Repeat("é", 32<<10) + "}}", "64 KiB in all"},
		{"Claim", "pool: p, replicas: 2001", "spec.replicas"},
		{"Claim", "pool: p, priority: 3000000000", "spec.priority"},
		{"Claim", "pool: p, podMetadata: {labels: {atoll.dev/claim: x}}", "spec.podMetadata.labels"},
		{"Claim", "pool: p, podMetadata: {annotations: {work.atoll.dev/x: x}}", "spec.podMetadata.annotations"},
		{"Claim", "pool: p, podMetadata: {labels: {team: two words}}", "spec.podMetadata.labels"},
		{"Member", "drain: All", "spec.drain"},
	} {
		wantRefusal(t, bad.kind+" {"+bad.spec+"}", c.Create(t.Context(), object(bad.kind, "bad", bad.spec), client.DryRunAll), bad.want)
	}
	for kind, spec := range map[string]string{"Pool": pod, "Claim": "pool: p", "Member": ""} {
		wantRefusal(t, "a long name of a "+kind, c.Create(t.Context(), object(kind, strings.Repeat("n", 64), spec), client.DryRunAll), "metadata.name")
	}
}

func testClaimChanges(t *testing.T, c client.Client) {
	claim := object("Claim", "changes", "pool: p, bindTimeout: 5m, idleTimeout: 2m")
	if err := c.Create(t.Context(), claim); err != nil {
		t.Fatal(err)
	}
	change := func(spec string) error {
		return c.Patch(t.Context(), claim.DeepCopy(), client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte("spec: {"+spec+"}")))))
	}
	for _, spec := range []string{
		"pool: q", "poolNamespace: other", "together: true", "priority: 1", "preemptionPolicy: PreemptLowerPriority", "onLoss: Fail",
		"bindTimeout: 6m", "bindTimeout: null", "idleTimeout: 1m", "podMetadata: {labels: {a: b}}", "memberSelector: {matchLabels: {a: b}}",
	} {
		field, _, _ := strings.Cut(spec, ":")
		wantRefusal(t, spec, change(spec), "spec."+field)
	}
	// A client that does not know idleTimeout leaves it out of its updates.
	if err := change("replicas: 3, releaseFirst: [a], ttl: 2h, idleTimeout: null, maxLosses: 1, data: {values: {a: b}}"); err != nil {
		t.Error(err)
	}
	wantRefusal(t, "a new idleTimeout", change("idleTimeout: 2m"), "spec.idleTimeout")
}

// Go writes durations and empty maps in forms of its own, and the hub copies a Pool's durations into PoolShards.
func testRoundTrip(t *testing.T, c client.Client) {
	for typed, u := range map[client.Object]*unstructured.Unstructured{
		&atoll.Pool{}: object("Pool", "round-trip",
			"template: {}, recovery: {gracePeriod: 0.5ms, timeout: 99999h59m59.999s}, failover: {nodeGracePeriod: '0', failbackAfter: 0.000000001s}"),
		&atoll.Claim{}: object("Claim", "round-trip", "pool: p, bindTimeout: 90s, podMetadata: {labels: {a: b}, annotations: {}}"),
	} {
		if err := c.Create(t.Context(), u); err != nil {
			t.Fatal(err)
		}
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(u), typed); err != nil {
			t.Fatal(err)
		}
		if err := c.Update(t.Context(), typed); err != nil {
			t.Error(err)
		}
	}
}
