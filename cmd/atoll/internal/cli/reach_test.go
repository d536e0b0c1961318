package cli

import (
	"fmt"
	"strings"
	"testing"
)

var portForms = map[string]string{"80": "80:80", "9000:80": "9000:80", ":80": "0:80", "0": "", "80:": "", "65536": "", "-1": "", "1:2:3": "", "http": ""}

func TestPortsAreReadAsKubectlDoes(t *testing.T) {
	for text, want := range portForms {
		if local, remote, err := parsePorts(text); (err == nil) != (want != "") || err == nil && fmt.Sprintf("%d:%d", local, remote) != want {
			t.Errorf("%q: got %d, %d and %v, want %q", text, local, remote, err, want)
		}
	}
}

func TestAColonNamesAClaimOnlyBeforeTheFirstSlash(t *testing.T) {
	for arg, want := range map[string]string{"job:/a:b": "job", "job:": "job", "./a:b": "", "/tmp/a:b": "", ":a": "", "plain": ""} {
		if claim, _ := splitPath(arg); claim != want {
			t.Errorf("%q is in %q, want %q", arg, claim, want)
		}
	}
}

func FuzzArguments(f *testing.F) {
	for text := range portForms {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if local, remote, err := parsePorts(text); err == nil && (local < 0 || local > 65535 || remote < 1 || remote > 65535) {
			t.Errorf("%q gave the ports %d and %d", text, local, remote)
		}
		if claim, path := splitPath(text); claim == "" && path != text || claim != "" && (claim+":"+path != text || strings.Contains(claim, "/")) {
			t.Errorf("%q gave %q and %q", text, claim, path)
		}
	})
}
