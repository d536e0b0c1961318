package manifest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const asYAML = `apiVersion: atoll.dev/v1alpha1
kind: Pool
metadata:
  labels: {example.com/a.b: "é"}
spec:
  roles:
    - name: first
    - name: second
      workers: 2
`

const asJSON = "{\n\t\"apiVersion\": \"atoll.dev/v1alpha1\",\n\t\"kind\": \"Pool\",\n" +
	"\t\"metadata\": {\"labels\": {\"example.com/a.b\": \"\\u00e9\"}},\n" +
	"\t\"spec\": {\"roles\": [\n\t\t{\"name\": \"first\"},\n\t\t{\"name\": \"second\", \"workers\": 2}\n\t]}\n}\n"

func utf16(order unicode.Endianness, mark unicode.BOMPolicy) string {
	text, _ := unicode.UTF16(order, mark).NewEncoder().String(asYAML)
	return text
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	// Each case gives the line of spec.roles[1].workers in each of its documents.
	for name, test := range map[string]struct {
		text  string
		lines []int
	}{
		"plain":               {asYAML, []int{9}},
		"no last line end":    {strings.TrimSpace(asYAML), []int{9}},
		"CRLF":                {strings.ReplaceAll("---\n"+asYAML, "\n", "\r\n"), []int{10}},
		"CR":                  {strings.ReplaceAll(asYAML, "\n", "\r"), []int{9}},
		"byte order marks":    {"\ufeff" + asYAML + "\ufeff---\n" + asYAML, []int{9, 19}},
		"UTF-16":              {utf16(unicode.LittleEndian, unicode.UseBOM), []int{9}},
		"UTF-16, big-endian":  {utf16(unicode.BigEndian, unicode.UseBOM), []int{9}},
		"UTF-16, no mark":     {utf16(unicode.LittleEndian, unicode.IgnoreBOM), []int{9}},
		"empty documents":     {"# title\n---\n--- # next\n" + asYAML + "...\n---\n" + asYAML + "---", []int{12, 23}},
		"directive":           {"%YAML 1.2\n---\n" + asYAML, []int{11}},
		"JSON with tabs":      {asJSON, []int{7}},
		"JSON with 2.0":       {strings.Replace(asJSON, ": 2}", ": 2.0}", 1), []int{7}},
		"JSON stream":         {"\n" + asJSON + asJSON, []int{8, 17}},
		"JSON among YAML":     {asYAML + "---\n" + asJSON, []int{9, 17}},
		"JSON array":          {"[" + asJSON + "," + asJSON + "]", []int{7, 16}},
		"List, as of kubectl": {"apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(asYAML, "\n", "\n  "), []int{12}},
	} {
		t.Run(name, func(t *testing.T) {
			docs, err := Read("f", strings.NewReader(test.text))
			if err != nil {
				t.Fatal(err)
			}
			var lines []int
			for _, doc := range docs {
				const want = `{"apiVersion":"atoll.dev/v1alpha1","kind":"Pool","metadata":{"labels":{"example.com/a.b":"é"}},` +
					`"spec":{"roles":[{"name":"first"},{"name":"second","workers":2}]}}`
				if diff := cmp.Diff(want, string(doc.JSON)); diff != "" || doc.Kind != "Pool" {
					t.Errorf("kind %q: %s", doc.Kind, diff)
				}
				lines = append(lines, doc.Mistake("spec.roles[1].workers", "").Line)
			}
			if diff := cmp.Diff(test.lines, lines); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAFieldIsPlacedAtItsLineOrItsParents(t *testing.T) {
	docs, err := Read("f", strings.NewReader(asYAML))
	if err != nil {
		t.Fatal(err)
	}
	for field, want := range map[string]int{
		"": 1, "metadata.labels[example.com/a.b]": 4, "metadata.labels.example.com/a.b": 4, "spec.maxReplicas": 5,
		"spec.roles[0].template.spec": 7, "spec.roles[7]": 6, "specification": 1,
	} {
		if got := docs[0].Mistake(field, "").Line; got != want {
			t.Errorf("%q is at line %d, want %d", field, got, want)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	second := func(old, replacement string) string {
		return asYAML + "---\n" + strings.Replace(asYAML, old, replacement, 1)
	}
	for want, text := range map[string]string{
		"f:19: not valid YAML (did not find expected '-' indicator)":                             second("      workers", "     workers"),
		"f:16: not valid YAML (found character that cannot start any token): indent with spaces": second("  roles", "\troles"),
		"f:19: spec.roles[1].name: is also set on line 18":                                       second("workers", "name"),
		"f:10: apiVersion: is also set on line 1: remove one, or put --- between":                asYAML + asYAML,
		"f:1: not valid YAML (found character that cannot start any token): remove Markdown":     "```yaml\n" + asYAML + "```\n",
		"f:11: kind: is missing":                  second("kind: Pool\n", ""),
		"f:14: not UTF-8 text":                    second("é", "\xe9"),
		"f:16: indented with no-break spaces":     second("  roles", "\u00a0\u00a0roles"),
		"f:7: not valid JSON: invalid character ": strings.Replace(asJSON, `"second",`, `"second"`, 1),
		"f:1: not a Kubernetes object":            "hello",
	} {
		if _, err := Read("f", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
