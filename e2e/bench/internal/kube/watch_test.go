package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

func TestAViewResumesADroppedWatchAndListsAfterAnError(t *testing.T) {
	const pod = `{"metadata": {"uid": %q, "resourceVersion": "%d"}}`
	var expired atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch version := r.URL.Query().Get("resourceVersion"); {
		case version == "" && !expired.Load():
			fmt.Fprintf(w, `{"metadata": {"resourceVersion": "1"}, "items": [`+pod+`]}`, "listed", 1)
		case version == "1":
			fmt.Fprintf(w, `{"type": "ADDED", "object": `+pod+`}`, "added", 2)
		case version == "2":
			expired.Store(true)
			fmt.Fprint(w, `{"type": "ERROR", "object": {"kind": "Status", "status": "Failure", "code": 410}}`)
		case version == "":
			fmt.Fprintf(w, `{"metadata": {"resourceVersion": "3"}, "items": [`+pod+`, `+pod+`]}`, "added", 2, "missed", 3)
		case version == "3":
			fmt.Fprintf(w, `{"type": "DELETED", "object": `+pod+`}`, "added", 4)
		default:
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cluster, err := Connect(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	view, err := Watch(ctx, In[corev1.Pod](cluster, "v1", "", "pods"), nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := view.Await(ctx, "missed pods", 1, func(p *corev1.Pod) bool { return p.UID == "missed" }); err != nil {
		t.Fatal(err)
	}
	if err := view.Await(ctx, "pods", 1, func(*corev1.Pod) bool { return true }); err != nil {
		t.Fatal(err)
	}
}
