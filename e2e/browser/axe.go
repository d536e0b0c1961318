package browser

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/chromedp/chromedp"
)

// audit runs the rules of WCAG 2.2 at levels A and AA, and axe-core's own best practices. A contrast that axe-core
// cannot work out counts as a violation, so that no text goes unchecked.
const audit = `axe.run({
	runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa', 'best-practice'], resultTypes: ['violations', 'incomplete'],
}).then(({violations, incomplete}) => [...violations, ...incomplete.filter((rule) => rule.id === 'color-contrast')].flatMap(
	(rule) => rule.nodes.map((node) => rule.id + ' at ' + node.target + ': ' + node.failureSummary)))`

var axeSource = sync.OnceValues(func() ([]byte, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), "e2e/browser/node_modules/axe-core/axe.min.js"))
})

// Violations returns what axe-core finds wrong with the page as it is now. Without axe-core it skips the test, or
// fails it under CI=true.
func (p *Page) Violations() []string {
	p.t.Helper()
	source, err := axeSource()
	if errors.Is(err, fs.ErrNotExist) {
		lack(p.t, "axe-core is not installed: install npm, and run make e2e/browser/node_modules")
	}
	p.check(err)
	if p.Eval("typeof axe") == "undefined" {
		run(p, chromedp.Evaluate[bool](string(source)+";true"))
	}
	return run(p, chromedp.Evaluate[[]string](audit, chromedp.EvalAwaitPromise))
}
