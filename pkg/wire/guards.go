package wire

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// Guards ends open streams as soon as they are no longer allowed. The zero value is ready.
type Guards struct {
	mu   sync.Mutex
	open map[types.NamespacedName]map[*guard]bool
}

type guard struct {
	check  func() error
	cancel context.CancelCauseFunc
}

// Add returns a context that ends with ctx, or with the error of check. That is called now, so that no change is missed
// that came before the stream was added, and at each Recheck of the key.
func (g *Guards) Add(ctx context.Context, key types.NamespacedName, check func() error) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	added := &guard{check, cancel}
	g.mu.Lock()
	if g.open == nil {
		g.open = map[types.NamespacedName]map[*guard]bool{}
	}
	if g.open[key] == nil {
		g.open[key] = map[*guard]bool{}
	}
	g.open[key][added] = true
	g.mu.Unlock()
	context.AfterFunc(ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if delete(g.open[key], added); len(g.open[key]) == 0 {
			delete(g.open, key)
		}
	})
	added.run()
	return ctx
}

// Recheck checks the streams of a key. The contexts of those that fail have ended when it returns.
func (g *Guards) Recheck(key types.NamespacedName) {
	g.mu.Lock()
	guards := slices.Collect(maps.Keys(g.open[key]))
	g.mu.Unlock()
	for _, each := range guards {
		each.run()
	}
}

func (g *guard) run() {
	if err := g.check(); err != nil {
		g.cancel(err)
	}
}
