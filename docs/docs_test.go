// Package docs tests the manual against the product. cmd/atoll tests its samples and its list of commands.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fenced  = regexp.MustCompile("(?ms)^```.*?^```$")
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	reason  = regexp.MustCompile(`(?m)^\s*(?:Reason|[cC]ause)\w+ += "(\w+)"|^\s*\w+ +Cause = "(\w+)"`)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func pages() []string {
	return slices.Concat(must(filepath.Glob("../*.md")), must(filepath.Glob("*.md")))
}

func TestEveryReasonAndCauseIsExplained(t *testing.T) {
	manual := read("troubleshooting.md")
	for _, path := range []string{
		"../apis/v1alpha1/conditions.go", "../cmd/atoll/internal/overview/types.go", "../spoke/internal/replica/classify.go", "../spoke/internal/replica/recovery.go",
	} {
		found := reason.FindAllStringSubmatch(read(path), -1)
		if len(found) == 0 {
			t.Errorf("%s declares no reason", path)
		}
		for _, m := range found {
			if !strings.Contains(manual, "`"+m[1]+m[2]+"`") {
				t.Errorf("troubleshooting.md lacks %s, of %s", m[1]+m[2], path)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages() {
		for _, m := range link.FindAllStringSubmatch(fenced.ReplaceAllString(read(page), ""), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if m[2] != "" && !slices.Contains(anchors(read(target)), m[2]) {
				t.Errorf("%s: %s has no heading #%s", page, target, m[2])
			}
		}
	}
}

func anchors(text string) (all []string) {
	for _, m := range heading.FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return all
}
