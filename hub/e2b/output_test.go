package e2b

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
)

func FuzzEvents(f *testing.F) {
	f.Add("12 pipe\n", "a\nb", uint8(1))
	f.Add("12 pty\n", "", uint8(200))
	f.Add("a greeting\n", "", uint8(3))
	f.Fuzz(func(t *testing.T, first, output string, size uint8) {
		var starts int
		var out, complaints string
		e := &events{send: func(event processEvent) error {
			switch {
			case event.Start != nil:
				starts++
			case starts == 0:
				t.Error("an event comes before the start")
			case event.Data != nil:
				out, complaints = out+string(event.Data.Stdout)+string(event.Data.PTY), complaints+string(event.Data.Stderr)
			}
			return nil
		}}
		err := e.stderr([]byte("early"))
		for part := range slices.Chunk([]byte(first+output), 1+int(size)) {
			if err == nil {
				err = e.stdout(part)
			}
		}
		err = errors.Join(err, e.end(0))
		_, want, _ := strings.Cut(first+output, "\n")
		if err == nil && (starts != 1 || out != want || complaints != "early") || err != nil && (starts != 0 || first == "12 pipe\n" || first == "12 pty\n") {
			t.Errorf("got %d starts, %q, %q and %v", starts, out, complaints, err)
		}
	})
}

func FuzzEntries(f *testing.F) {
	f.Add("a1ff 3 1700000000 root root", "/"+awkward, "a b\n")
	f.Add("no figures", "", "")
	f.Fuzz(func(t *testing.T, figures, name, target string) {
		const mark = "\x00"
		if strings.Contains(figures+name+target, mark) || strings.TrimSpace(figures) == "link" {
			return
		}
		entries, err := parseEntries(strings.Join([]string{figures, name, "", "\nlink", name, "d " + target + "\n", ""}, mark), mark)
		if err != nil && strings.HasPrefix(figures, "a1ff 3 1700000000 root root") ||
			err == nil && (len(entries) != 1 || entries[0].Path != path.Clean(name) || entries[0].SymlinkTarget != target || entries[0].Type != "FILE_TYPE_DIRECTORY") {
			t.Errorf("got %+v and %v", entries, err)
		}
	})
}

func TestAFormsFileKeepsItsWholePath(t *testing.T) {
	for _, c := range []struct{ agent, sent, want string }{
		{"e2b-js-sdk", `/a/b\\c%22%0A%09; d`, "/a/b\\\\c\"\n%09; d"},
		{"e2b-python-sdk", `/a/b\\c%22%0A%09; d`, "/a/b\\c\"\n\t; d"},
	} {
		if got := fileName(fmt.Sprintf(`form-data; name="file"; filename="%s"`, c.sent), c.agent); got != c.want {
			t.Errorf("%s: got %q, want %q", c.agent, got, c.want)
		}
	}
}
