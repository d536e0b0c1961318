package main

import (
	"strings"
	"testing"

	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
)

func TestCommandsSayWhatTheyDidOrWhatIsWrong(t *testing.T) {
	dirs := strings.NewReplacer("FLEET", fleettest.Up(t, fleet.Options{APIServerOnly: true}).Dir(), "EMPTY", t.TempDir())
	for _, test := range []struct {
		line, want string
		fails      bool
	}{
		{"up", `"dir" not set`, true},
		{"up --dir EMPTY --nodes -1", "--nodes must be 0 or more", true},
		{"up --dir FLEET --bare --members 0", "a fleet is running", true},
		{"down --dir EMPTY", "holds no fleet", true},
		{"fetch kubelet", "invalid argument", true},
		{"kill --dir FLEET", "usage: atoll-fleet kill", true},
		{"kill --dir FLEET member-4", `no process "member-4"`, true},
		{"nodes --dir FLEET hub", "either --not-ready or --ready", true},
		{"nodes --dir FLEET hub --not-ready --count 0", "--count must be 1 or more", true},
		{"nodes --dir FLEET hub --silent --ready", "give it without --ready", true},
		{"nodes --dir FLEET hub --silent --count 2", "has 0 that are Ready and not silent", true},
		{"nodes --dir FLEET member-4 --ready", `no cluster "member-4"`, true},
		{"apiserver --dir FLEET hub --start", "already running", true},
		{"apiserver --dir FLEET hub --stop", "", false},
		{"status --dir FLEET", "exited (signal: killed)", false},
		{"down --dir FLEET", "", false},
		{"status --dir FLEET", "not running", true},
	} {
		args := strings.Fields(test.line)
		for i := range args {
			args[i] = dirs.Replace(args[i])
		}
		var out strings.Builder
		cmd := newCommand()
		cmd.SetArgs(args)
		cmd.SetOut(&out)
		err := cmd.ExecuteContext(t.Context())
		if err != nil {
			out.WriteString(err.Error())
		}
		if (err != nil) != test.fails || !strings.Contains(out.String(), test.want) {
			t.Errorf("%s: failed=%t with %q, want failed=%t with %q", test.line, err != nil, &out, test.fails, test.want)
		}
	}
}
