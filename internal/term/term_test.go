package term

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func TestCleanShowsWhatATerminalWouldObey(t *testing.T) {
	for text, want := range map[string]string{
		"plain, with ü and 日本 and 'quotes'": "plain, with ü and 日本 and 'quotes'",
		"\x1b[2Jgone":                       `\x1b[2Jgone`,
		"one\r\ntwo\tthree":                 `one\r\ntwo\tthree`,
		"\u009b31m \u202eright":             `\u009b31m \u202eright`,
		"bad \xff byte":                     "bad \ufffd byte",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestACellCannotForgeARowOrAColumn(t *testing.T) {
	var page Page
	page.Table("NAME REASON", []Row{{"a\tb", "x\nfake"}, {"c", ""}})
	if want := "  NAME  REASON\n  a\\tb  x\\nfake\n  c\n"; page.String() != want {
		t.Errorf("got %q, want %q", page.String(), want)
	}
}

func TestJSONAndYAMLAreCleanAndKeepTheirValues(t *testing.T) {
	awkward := rapid.SampledFrom([]string{"no", "on", "1e3", "~", "", "a: b", "- x", "\u202e", "\u0085", "\x1b[0m", "\u2028", "a\n b", "\ufeff", "😀", "\x7f"})
	text := rapid.OneOf(awkward, rapid.String())
	rapid.Check(t, func(t *rapid.T) {
		want := text.Draw(t, "a") + rapid.OneOf(rapid.Just(""), text).Draw(t, "b")
		encoded, _ := json.Marshal(map[string]string{"message": want})
		asJSON := CleanJSON(encoded)
		asYAML, err := YAML(asJSON)
		if err != nil {
			t.Fatal(err)
		}
		for _, out := range [][]byte{asJSON, asYAML} {
			var got map[string]any
			if err := yaml.Unmarshal(out, &got); err != nil || got["message"] != want {
				t.Fatalf("%s reads back as %q, %v", out, got, err)
			}
			if strings.ContainsFunc(string(out), func(r rune) bool { return r != '\n' && r <= 0xffff && !unicode.IsGraphic(r) }) {
				t.Fatalf("%q is not clean", out)
			}
		}
	})
}
