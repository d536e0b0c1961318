package cli

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// offline runs a command line whose kubeconfig is a file that does not exist, so that it reaches no server.
func offline(t *testing.T, line string) (code int, output string) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	var out bytes.Buffer
	code = Main(t.Context(), strings.Split(line, " "), strings.NewReader(""), &out, &out)
	return code, out.String()
}

func TestCommandLinesGetTheirExitCodes(t *testing.T) {
	for _, test := range []struct {
		line string
		code int
		says string
	}{
		{"atoll", exitOK, "See the fleet:"},
		{"atoll version -o json", exitOK, `"platform": "`},
		{"atoll version -o yaml", exitOK, "platform: "},
		{"atoll completion bash", exitOK, "__start_atoll"},
		{"/bin/kubectl-atoll status --help", exitOK, "kubectl atoll status [POOL]"},
		{"/bin/kubectl_complete-atoll uncor", exitOK, "uncordon\t"},
		{"atoll __complete status -o ", exitOK, "text\njson\nyaml\n"},
		{"atoll status", exitFailed, "no kubeconfig names a cluster"},
		{"atoll statis", exitInvalid, "status"},
		{"atoll status a b", exitInvalid, "got 2 arguments"},
		{"atoll status ", exitInvalid, "an argument is empty"},
		{"atoll status -o xml", exitInvalid, "use text, json or yaml"},
		{"atoll status --watch --check", exitInvalid, "watch"},
		{"atoll status --\x1b[2J", exitInvalid, `--\x1b[2J`},
		{"atoll claim", exitInvalid, "atoll claim POOL"},
		{"atoll claim p --ttl 1d", exitInvalid, "90s or 24h"},
		{"atoll claim p --ttl -1s", exitInvalid, "90s or 24h"},
		{"atoll claim p -l a>1", exitInvalid, "cannot compare numbers"},
		{"atoll orphans", exitInvalid, "list, delete"},
		{"atoll orphans remove", exitInvalid, "unknown command"},
		{"atoll orphans delete east", exitInvalid, "or give --all"},
		{"atoll orphans delete east a/b --all", exitInvalid, "or give --all"},
		{"atoll ui --address :0", exitInvalid, "not a loopback address"},
	} {
		if code, output := offline(t, test.line); code != test.code || !strings.Contains(output, test.says) {
			t.Errorf("%q: exit code %d, want %d and %q, in:\n%s", test.line, code, test.code, test.says, output)
		}
	}
}

func TestAMemberSelectorMeansWhatItDoesToKubectl(t *testing.T) {
	for _, text := range []string{"a=1", "a!=1", "a in (1,2),!b", "b"} {
		parsed, err := parseSelector(text)
		if err != nil {
			t.Fatal(err)
		}
		got, err := metav1.LabelSelectorAsSelector(parsed)
		want, _ := labels.Parse(text)
		for _, set := range []labels.Set{{}, {"a": "1"}, {"a": "2", "b": ""}} {
			if err != nil || got.Matches(set) != want.Matches(set) {
				t.Errorf("%q differs on %v: %v", text, set, err)
			}
		}
	}
}

func TestOrphansAreChosenOnlyBeyondDoubt(t *testing.T) {
	orphans := []orphan{
		{"east", atoll.Orphan{Namespace: "a", Pool: "once", UID: "1"}},
		{"east", atoll.Orphan{Namespace: "a", Pool: "twice", UID: "2"}},
		{"east", atoll.Orphan{Namespace: "a", Pool: "twice", UID: "3", Claimed: 1}},
	}
	for _, test := range []struct {
		named, want string
		force       bool
	}{
		{named: "a/once 2 1", want: "12"},
		{named: "1 a/twice"},
		{named: "1 once"},
		{named: "3"},
		{named: "3", force: true, want: "3"},
		{},
		{force: true, want: "123"},
	} {
		chosen, err := chooseOrphans(orphans, strings.Fields(test.named), test.force)
		var got string
		for _, o := range chosen {
			got += string(o.UID)
		}
		if diff := cmp.Diff(test.want, got); diff != "" || (err != nil) != (test.want == "") {
			t.Errorf("%+v: %v %s", test, err, diff)
		}
	}
}
