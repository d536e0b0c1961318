package sim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/check"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
)

// guests are the hub namespaces that may claim from a Pool that is shared.
var guests = []string{"guest-a", "guest-b"}

// teamActions change what is delivered, and what the teams may do.
var teamActions = []action{
	{"change a source", 2, (*world).changeSource},
	{"change a Claim's data", 2, (*world).changeData},
	{"change the limits", 1, (*world).changeLimits},
	{"release to a line of teams", 1, (*world).releaseToTeams},
}

// sourceNames are those of the ConfigMaps that templates name, one for each image, and of the Secret that they all do.
var sourceNames = []string{"v1", "v2", "v3", check.Token}

// nextValue returns a value that no other has been.
func (w *world) nextValue(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

// setSource creates or changes a labelled object.
func (w *world) setSource(s *apiserver.Server, obj client.Object) {
	obj.SetLabels(map[string]string{atoll.LabelDeliver: "true"})
	if _, err := s.Update(apiserver.Copy(obj)); apierrors.IsNotFound(err) {
		create(s, obj)
	}
}

func (w *world) setSecret(s *apiserver.Server, namespace, name string) {
	w.setSource(s, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string][]byte{check.SecretKey: []byte(w.nextValue(check.Marker + name + "/"))},
	})
}

func (w *world) setDependency(name string) {
	if name == check.Token {
		w.setSecret(w.hubServer, namespace, name)
	} else {
		w.setSource(w.hubServer, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string]string{"key": w.nextValue("")}})
	}
}

// changeSource changes an object that templates name, or deletes it for a while.
func (w *world) changeSource() {
	name := dice.Pick(w.Dice, sourceNames...)
	if source := apiserver.Get[*corev1.ConfigMap](w.hubServer, namespace, name); source != nil && w.Dice.Chance(0.3) {
		remove(w.hubServer, source)
		w.eventually(func() { w.setDependency(name) })
	} else {
		w.setDependency(name)
	}
}

// drawData returns data for a Claim whose own mark is owner.
func (w *world) drawData(s *apiserver.Server, namespace, owner string) *atoll.ClaimData {
	data := &atoll.ClaimData{Values: map[string]atoll.DataValue{check.ValueKey: atoll.DataValue(w.nextValue(owner + "/"))}}
	if w.Dice.Chance(0.5) {
		data.SecretName = owner
		w.setSecret(s, namespace, owner)
	}
	return data
}

// changeData gives a Claim other data or none, or changes its Secret.
func (w *world) changeData() {
	w.withClaim(func(s *apiserver.Server, c *atoll.Claim) {
		switch owner := c.Annotations[check.Owner]; {
		case owner == "":
		case c.Spec.Data != nil && c.Spec.Data.SecretName != "" && w.Dice.Chance(0.5):
			w.setSecret(s, c.Namespace, owner)
		default:
			data := dice.Pick(w.Dice, nil, w.drawData(s, c.Namespace, owner), w.drawData(s, c.Namespace, owner))
			edit(s, c, func(c *atoll.Claim) { c.Spec.Data = data })
		}
	})
}

func (w *world) drawLimits(spec *atoll.PoolSpec) {
	spec.Claims = &atoll.ClaimRules{Namespaces: []atoll.NamespaceRule{{MaxReplicas: dice.Pick(w.Dice, nil, new(int32(2)), new(int32(3)), new(int32(5)))}}}
}

func (w *world) changeLimits() {
	w.editPool(func(spec *atoll.PoolSpec) {
		if spec.Claims != nil {
			w.drawLimits(spec)
		}
	})
}

func (w *world) kind(pool string) poolKind {
	return w.kinds[slices.IndexFunc(w.kinds, func(k poolKind) bool { return k.name == pool })]
}

// newClaim returns a Claim to make on a server, in any namespace that its Pool lets in, and perhaps with data.
func (w *world) newClaim(s *apiserver.Server, name string, spec atoll.ClaimSpec) *atoll.Claim {
	claim, kind := &atoll.Claim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec}, w.kind(spec.Pool)
	if kind.shared && s == w.hubServer && w.Dice.Chance(0.8) {
		claim.Namespace, claim.Spec.PoolNamespace = dice.Pick(w.Dice, guests...), namespace
	}
	if kind.takesData {
		claim.Annotations = map[string]string{check.Owner: w.nextValue("owner-")}
		if w.Dice.Chance(0.6) {
			claim.Spec.Data = w.drawData(s, claim.Namespace, claim.Annotations[check.Owner])
		}
	}
	return claim
}

// releaseToTeams has many Claims of the teams compete for a small Pool, and releases some.
func (w *world) releaseToTeams() {
	pool := w.makeScarce(int32(w.Dice.Between(2, 4)))
	if pool == "" {
		return
	}
	for range w.Dice.Between(5, 8) {
		w.ask(dice.Pick(w.Dice, w.hubServer, w.anyServer()), pool, dice.Pick[int32](w.Dice, 1, 1, 1, 2), 0)
		w.runFor(w.Dice.Delay(time.Millisecond, 2*time.Second))
	}
	for range 3 {
		w.runFor(w.Dice.Delay(2*time.Second, 2*startTime))
		w.releaseClaim()
	}
}
