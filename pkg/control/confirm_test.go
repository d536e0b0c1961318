package control_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/pkg/control"
)

func TestAnAbsenceCountsOnlyOnceTheServerHasConfirmedIt(t *testing.T) {
	errAway := errors.New("the server is away")
	for name, tc := range map[string]struct {
		exists, away, basisChanges bool
		gone                       bool
		reads                      int
		failed                     func(error) bool
	}{
		"it is gone":               {gone: true, reads: 1},
		"the cache is only behind": {exists: true, reads: 1},
		"the read fails":           {away: true, reads: 1, failed: func(err error) bool { return errors.Is(err, errAway) }},
		"the basis keeps changing": {basisChanges: true, reads: 3, failed: control.Behind},
	} {
		server, table, reads := apiserver.New(time.Now, uuid.NewUUID), control.TableOf[corev1.Node, corev1.NodeList](nil), 0
		table.Connect(apiserver.NewClient(func(_ context.Context, r apiserver.Request) (client.Object, error) {
			if reads++; tc.away {
				return nil, errAway
			}
			return r.Serve(server)
		}))
		key := control.Key{Name: "node"}
		if tc.exists {
			if _, err := server.Create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: key.Name}}); err != nil {
				t.Fatal(err)
			}
		}
		gone := false
		err := control.Confirm(t.Context(), control.RealEnv(nil), []control.Feed{table}, func(confirmed control.Facts) []control.Fact {
			fact := control.FactOf[*corev1.Node](key, "")
			if tc.basisChanges {
				fact = control.FactOf[*corev1.Node](key, fmt.Sprint(reads))
			}
			if gone = table.Get(key) == nil && confirmed.Has(fact); table.Get(key) != nil {
				return nil
			}
			return []control.Fact{fact}
		})
		if gone != tc.gone || reads != tc.reads || (tc.failed == nil) != (err == nil) || err != nil && !tc.failed(err) {
			t.Errorf("%s: gone is %t after %d reads, with the error %v", name, gone, reads, err)
		}
	}
}

func TestAListThatReplacesAReadUndoesItsConfirmation(t *testing.T) {
	server, table := apiserver.New(time.Now, uuid.NewUUID), control.TableOf[corev1.Node, corev1.NodeList](nil)
	table.Connect(apiserver.NewClient(func(_ context.Context, r apiserver.Request) (client.Object, error) { return r.Serve(server) }))
	key := control.Key{Name: "node"}
	if _, err := server.Create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: key.Name}}); err != nil {
		t.Fatal(err)
	}
	fact, gone, listed := control.FactOf[*corev1.Node](key, ""), false, false
	err := control.Confirm(t.Context(), control.RealEnv(nil), []control.Feed{table}, func(confirmed control.Facts) []control.Fact {
		if confirmed.Has(fact) && !listed {
			listed = table.Replace(nil, "") == nil // This list began before the node was created.
		}
		gone = table.Get(key) == nil && confirmed.Has(fact)
		return []control.Fact{fact}
	})
	if err != nil || !listed || gone {
		t.Errorf("a node that exists is gone: %t, with the error %v", gone, err)
	}
}

func TestATableOfAnotherHistoryConfirmsNoAbsence(t *testing.T) {
	for _, terminating := range []bool{false, true} {
		server, table := apiserver.New(time.Now, uuid.NewUUID), control.TableOf[corev1.Node, corev1.NodeList](nil)
		c := apiserver.NewClient(func(_ context.Context, r apiserver.Request) (client.Object, error) { return r.Serve(server) })
		table.Connect(c)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node", Finalizers: []string{"example.com/hold"}}}
		err := errors.Join(table.Replace(nil, "1000"), c.Create(t.Context(), node))
		if terminating {
			err = errors.Join(err, c.Delete(t.Context(), node))
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, err := table.Refresh(t.Context(), control.KeyOf(node)); err == nil {
			t.Errorf("terminating is %t: the read succeeded, though the table still lacks the node", terminating)
		}
	}
}

func TestADeletionThatTheWatchShowedNeedsNoRead(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node", UID: "first"}}
	for name, tc := range map[string]struct {
		options  []client.ListOption
		basis    string
		relisted bool
		reads    int
	}{
		"that object":                    {basis: "first"},
		"another of its name":            {basis: "second", reads: 1},
		"any of its name":                {reads: 1},
		"a watch of one namespace":       {options: []client.ListOption{client.InNamespace("some")}, basis: "first"},
		"a watch that selects by label":  {options: []client.ListOption{client.HasLabels{"some"}}, basis: "first", reads: 1},
		"a watch that selects by field":  {options: []client.ListOption{client.MatchingFields{"some": "value"}}, basis: "first", reads: 1},
		"a cluster that may be restored": {basis: "first", relisted: true, reads: 1},
	} {
		server, table, reads := apiserver.New(time.Now, uuid.NewUUID), control.TableOf[corev1.Node, corev1.NodeList](nil, tc.options...), 0
		table.Connect(apiserver.NewClient(func(_ context.Context, r apiserver.Request) (client.Object, error) {
			reads++
			return r.Serve(server)
		}))
		err := table.Delete(node.DeepCopy())
		if tc.relisted {
			err = errors.Join(err, table.Replace(nil, ""))
		}
		fact, gone := control.FactOf[*corev1.Node](control.KeyOf(node), tc.basis), false
		err = errors.Join(err, control.Confirm(t.Context(), control.RealEnv(nil), []control.Feed{table}, func(confirmed control.Facts) []control.Fact {
			gone = confirmed.Has(fact)
			return []control.Fact{fact}
		}))
		if err != nil || !gone || reads != tc.reads {
			t.Errorf("%s: gone is %t after %d reads, with the error %v", name, gone, reads, err)
		}
	}
}
