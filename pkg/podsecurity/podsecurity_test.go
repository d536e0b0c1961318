package podsecurity

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLaxer(t *testing.T) {
	for _, tc := range []struct{ member, hub, want string }{
		{"", "", ""},
		{"", "baseline", "privileged"},
		{"baseline", "restricted", "baseline"},
		{"baseline", "baseline", ""},
		{"restricted", "baseline", ""},
		{"baseline", "", ""},
	} {
		if got := Laxer(map[string]string{enforce: tc.member}, map[string]string{enforce: tc.hub}); got != tc.want {
			t.Errorf("%q under %q: got %q, want %q", tc.member, tc.hub, got, tc.want)
		}
	}
}

func TestWithReplacesPodSecurityAndNothingElse(t *testing.T) {
	got := With(map[string]string{"own": "x", prefix + "warn": "restricted"}, map[string]string{"hubs": "y", enforce: "baseline"})
	if diff := cmp.Diff(map[string]string{"own": "x", enforce: "baseline"}, got); diff != "" {
		t.Error(diff)
	}
}
