package e2b

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"
	"time"
)

func TestPagesShowEachSandboxOnceWhileOthersComeAndGo(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		draw := func(id string) sandboxInfo {
			return sandboxInfo{SandboxID: id, StartedAt: time.Unix(random.Int64N(3), 0), Metadata: map[string]string{"a": fmt.Sprint(random.IntN(2))}}
		}
		var staying []sandboxInfo
		var want, got []string
		for i := range random.IntN(20) {
			if staying = append(staying, draw(fmt.Sprint("stays", i))); staying[i].Metadata["a"] == "1" {
				want = append(want, staying[i].SandboxID)
			}
		}
		q := query{metadata: map[string]string{"a": "1"}, ascending: seed%2 == 0, limit: 1 + random.IntN(4)}
		for more := true; more; more = q.after != "" {
			var page []sandboxInfo
			page, q.after = q.page(append(staying, draw("passes")))
			for _, s := range page {
				got = append(got, s.SandboxID)
			}
		}
		got = slices.DeleteFunc(got, func(id string) bool { return id == "passes" })
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestABadQueryIsRefused(t *testing.T) {
	for _, text := range []string{"limit=0", "limit=101", "limit=a", "startedAfter=today", "metadata=a%3D%25zz", "metadata=a%3D%2525zz"} {
		values, _ := url.ParseQuery(text)
		if q, err := parseQuery(values); err == nil {
			t.Errorf("%s gave %+v", text, q)
		}
	}
}

func FuzzMetadata(f *testing.F) {
	f.Add(awkward, "%41+=")
	f.Fuzz(func(t *testing.T, key, value string) {
		q, err := parseQuery(url.Values{"metadata": {url.Values{url.PathEscape(key): {url.PathEscape(value)}}.Encode()}})
		if got, ok := q.metadata[key]; err != nil || !ok || got != value {
			t.Errorf("got %q and %v", q.metadata, err)
		}
	})
}
