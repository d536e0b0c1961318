package process

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/atoll-dev/atoll/pkg/control"
)

func TestAFeedInPagesAsksForNoStreamAndTrimsEachPageBeforeTheNext(t *testing.T) {
	const pages = 3
	trimmed := make(chan string, 100)
	_, conn := connect(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Has("sendInitialEvents") {
			t.Error("it asked for a stream")
		}
		if query.Has("watch") {
			<-r.Context().Done()
			return
		}
		if query.Get("limit") != strconv.Itoa(pageSize) || query.Has("resourceVersion") {
			t.Errorf("it asked for %v, want a consistent page", query)
		}
		page, _ := strconv.Atoi(query.Get("continue"))
		if len(trimmed) != page {
			t.Errorf("%d objects were trimmed before page %d was asked for", len(trimmed), page)
		}
		next := ""
		if page+1 < pages {
			next = strconv.Itoa(page + 1)
		}
		_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "PodList", "metadata": {"resourceVersion": "2", "continue": %q},
			"items": [{"metadata": {"name": "pod-%d", "resourceVersion": "2"}, "spec": {"nodeName": "node"}}]}`, next, page)
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	pods := control.TableOf[corev1.Pod, corev1.PodList](func(pod *corev1.Pod) *corev1.Pod {
		trimmed <- pod.Name
		return &corev1.Pod{ObjectMeta: pod.ObjectMeta}
	})
	go conn.FeedInPages(ctx, []control.Feed{pods})
	if err := WaitForSync(ctx, []control.Feed{pods}); err != nil {
		t.Fatal(err)
	}
	names := sets.New[string]()
	for _, pod := range pods.List() {
		if names.Insert(pod.Name); pod.Spec.NodeName != "" {
			t.Errorf("%s is not trimmed", pod.Name)
		}
	}
	if !names.Equal(sets.New("pod-0", "pod-1", "pod-2")) {
		t.Errorf("the table has %v, want the pod of each page", sets.List(names))
	}
}
