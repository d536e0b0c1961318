package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// loaded holds the Go code by its text, since loading is slow and most cases leave it as it is.
var loaded = map[string]*source{}

// checkout reads the small release after replacing, in the names and the text of its files, each old string by its new one.
func checkout(t *testing.T, oldNew ...string) (*surface, error) {
	t.Helper()
	text, err := os.ReadFile("testdata/release.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(string(text), oldNew[i]) {
			t.Fatalf("the release does not contain %q", oldNew[i])
		}
	}
	dir, code := t.TempDir(), ""
	for _, file := range txtar.Parse([]byte(strings.NewReplacer(oldNew...).Replace(string(text)))).Files {
		if filepath.Ext(file.Name) == ".go" {
			code += file.Name + string(file.Data)
		}
		path := filepath.Join(dir, file.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, file.Data, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return read(dir, func(dir string) (_ *source, err error) {
		if loaded[code] == nil {
			loaded[code], err = loadSource(dir)
		}
		return loaded[code], err
	})
}

func breaksOf(t *testing.T, release *surface, oldNew []string) string {
	t.Helper()
	current, err := checkout(t, oldNew...)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(compare(release, current), "\n")
}

func TestEachKindOfBreakIsCaught(t *testing.T) {
	release, err := checkout(t)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, old, cur, want string }{
		{"a Go field's type", "Replicas int32 }", "Replicas int64 }", "Pool.Replicas: changed from int32 to int64"},
		{"a Go constant", `= "Bound"`, `= "Held"`, "ReasonBound: value changed"},
		{"a Go function's parameters", "(pool string)", "(pool string, n int)", "Acquire: changed"},
		{"a Go method", "Kill()", "End()", "Kill: removed"},
		{"a Go package", "e2e/fleet/fleet.go", "e2e/fleet/local/fleet.go", "e2e/fleet: removed"},

		{"a CRD", "pools.atoll.dev", "sets.atoll.dev", "CRD pools.atoll.dev: removed"},
		{"a served version", "served: true", "served: false", "v1: removed"},
		{"a scope", "Namespaced", "Cluster", "scope changed"},
		{"a short name", "[pl]", "[]", "short name pl was removed"},
		{"a subresource", "{status: {}}", "{}", "subresource status was removed"},
		{"a field selector", "[{jsonPath: .spec.recycle}]", "[]", "field selector .spec.recycle was removed"},
		{"a field", "roles:", "parts:", "spec.roles: removed"},
		{"a field's type", "replicas: {type: integer", "replicas: {type: string", "spec.replicas: type changed"},
		{"a map's type", "additionalProperties: {type: string}", "additionalProperties: {type: integer}", "spec.labels.*: type changed"},
		{"a changed default", "default: 1,", "default: 2,", "spec.replicas: default changed"},
		{"a new default", "enum: [Delete, Reuse]", "enum: [Delete, Reuse], default: Reuse", "spec.recycle: default changed"},
		{"a required field", "[template]", "[template, roles]", "spec.roles: newly required"},
		{"a higher minimum", "minimum: 0", "minimum: 1", "minimum changed"},
		{"a lower maximum", "maxLength: 63", "maxLength: 9", "spec.roles[]: maxLength changed"},
		{"a new bound", "type: array,", "type: array, maxItems: 4,", "maxItems changed"},
		{"a new pattern", "maxLength: 63", "maxLength: 63, pattern: a", "pattern changed"},
		{"a value of an enum", "[Delete, Reuse]", "[Delete]", `value "Reuse" was removed`},
		{"a new enum", "maxLength: 63", "maxLength: 63, enum: [a]", "newly limited"},
		{"a changed rule", "self.replicas < 9", "self.replicas < 8", "new rule"},
		{"a rule about an old field", "Too many.}", "Too many.}, {rule: '!has(self.roles) || false'}", "new rule"},
		{"pruning", ", x-kubernetes-preserve-unknown-fields: true", "", "preserve-unknown-fields changed"},

		{"a command", "claim       Take", "grab        Take", "command atoll claim: removed"},
		{"an alias", "claim, take", "claim, get", "alias take was removed"},
		{"a required argument", "[NAME]...", "NAME", "needs 2 arguments"},
		{"a flag", "--together", "--at-once", "atoll claim --together: removed"},
		{"a flag of the other program", "--dir", "--folder", "atoll-fleet --dir: removed"},
		{"a shorthand", "-o, --output", "    --output", "shorthand changed"},
		{"a flag's type", "--replicas int32", "--replicas string", "type changed"},
		{"a flag's default", "(default 1)", "(default 2)", "default changed"},
		{"a required flag", "All at once", "All at once (required)", "--together: newly required"},

		{"an optional JSON field", `"reason,omitempty"`, `"cause,omitempty"`, "$.members[].reason: removed"},
		{"an inlined JSON field's type", "Ready int32", "Ready string", "$.members[].ready: type changed"},
		{"a JSON field that may now be missing", `json:"ready"`, `json:"ready,omitempty"`, "$.members[].ready: type changed"},
		{"JSON printed through an interface", `json:"next"`, `json:"then"`, "$.next: removed"},
		{"a JSON output", "show(&Overview{})", "", "no command prints it"},

		{"a metric", "atoll_claims", "atoll_all_claims", "metric atoll_claims: removed"},
		{"a label", `"pool", "phase"`, `"pool"`, "metric atoll_claims: labels changed"},
		{"a new label", `[]string{"reason"}`, `[]string{"reason", "pool"}`, "metric atoll_losses_total: labels changed"},
		{"a metric's type", "prometheus.NewCounterVec(", "prometheus.NewGaugeVec(", "type changed"},

		{"a chart value", "  extraArgs: []\n", "", "values.hub.extraArgs: removed"},
		{"a chart default", "replicas: 2", "replicas: 3", "values.hub.replicas: default changed"},
		{"a value in the chart's schema", `"extraArgs"`, `"args"`, "values.hub.extraArgs: removed"},
		{"a definition in the chart's schema", `"minimum": 1`, `"minimum": 2`, "values.hub.replicas: minimum changed"},
		{"a chart schema that closes", `"properties": {` + "\n", `"additionalProperties": false, "properties": {`, "values.*: no longer accepted"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := breaksOf(t, release, []string{c.old, c.cur}); !strings.Contains(got, c.want) {
				t.Errorf("got the breaks %q, want one with %q", got, c.want)
			}
		})
	}

	for name, oldNew := range map[string][]string{
		"nothing": nil,
		"moved and renamed commands": {
			"cli/status.go", "cmd/atoll/internal/cli/show.go", "atoll/cli", "atoll/cmd/atoll/internal/cli", "Overview", "Summary", "Sign", "Issue",
		},
		"additions": {
			"Replicas int32 }", "Replicas, Allowance int32 }",
			"roles:", "share: {type: object, required: [a]}\n              roles:",
			"Too many.}", "No.}, {rule: '!has(self.share) || self.replicas > 1'}",
			"[Delete, Reuse]", "[Delete, Reuse, Keep]",
			"      --together", "      --wait   Wait\n  -t, --together",
			"type Overview struct {", "type Overview struct {\nMoves []string",
			"var (", "var (\nMoves = gauge(\"atoll_moves\", \"Moves.\")",
			"  replicas: 2", "  replicas: 2\n  logLevel: info",
		},
		"looser rules": {
			"minimum: 0, maximum: 100", "maximum: 200", "required: [template]", "required: []", "What it should be.", "The wish.",
			`"reason,omitempty"`, `"reason"`, " (required)", "", `"additionalProperties": false,`, "",
		},
	} {
		t.Run("but not "+name, func(t *testing.T) {
			if got := breaksOf(t, release, oldNew); got != "" {
				t.Errorf("got the breaks %q, want none", got)
			}
		})
	}
}

func TestATreeInWhichAKindIsNotFoundIsAnError(t *testing.T) {
	if _, err := checkout(t, `"atoll_`, `"other_`); err == nil || !strings.Contains(err.Error(), "0 metrics") {
		t.Errorf("got %v, want an error about 0 metrics", err)
	}
}
