package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tarOf makes an archive of entries that are separated by spaces: FOLDER/, FILE, LINK->TARGET, LINK=>ORIGINAL or FIFO|.
func tarOf(entries string) []byte {
	var packed bytes.Buffer
	out := tar.NewWriter(&packed)
	for entry := range strings.FieldsSeq(entries) {
		header := &tar.Header{Name: entry, Mode: 0o4755}
		if name, target, ok := strings.Cut(entry, "->"); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, name, target
		} else if name, original, ok := strings.Cut(entry, "=>"); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeLink, name, original
		} else if strings.HasSuffix(entry, "|") {
			header.Typeflag = tar.TypeFifo
		} else if !strings.HasSuffix(entry, "/") {
			header.Size = int64(len("new"))
		}
		if out.WriteHeader(header) == nil && header.Size > 0 {
			_, _ = io.WriteString(out, "new")
		}
	}
	_ = out.Close()
	return packed.Bytes()
}

// list describes a folder in the form that tarOf reads, with each file's content after a colon.
func list(t testing.TB, root string) (entries []string) {
	check(t, filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(root, file)
		if target, notLink := os.Readlink(file); notLink == nil {
			entries = append(entries, name+"->"+target)
		} else if content, notFile := os.ReadFile(file); notFile == nil {
			entries = append(entries, name+":"+string(content))
		} else if name != "." {
			entries = append(entries, name+"/")
		}
		if info, _ := entry.Info(); info.Mode()&fs.ModeSetuid != 0 {
			t.Errorf("%s is setuid", name)
		}
		return err
	}))
	return entries
}

// unpack copies into a folder that has a file and a link to the outside, and requires that the outside stays as it was.
func unpack(t testing.TB, streams ...io.Reader) (entries []string, skips int, err error) {
	root := t.TempDir()
	target := filepath.Join(root, "target")
	check(t, errors.Join(os.Mkdir(target, 0o700), os.WriteFile(filepath.Join(root, "victim"), []byte("old"), 0o600),
		os.WriteFile(filepath.Join(target, "mine"), []byte("old"), 0o600), os.Symlink("..", filepath.Join(target, "up"))))
	for _, stream := range streams {
		err = Unpack(stream, target, func(string, string) { skips++ })
	}
	for _, entry := range list(t, root) {
		if !strings.HasPrefix(entry, "target/") && entry != "victim:old" {
			t.Errorf("outside the target is %s", entry)
		}
		name, link, isLink := strings.Cut(entry, "->")
		if resolved, err := filepath.EvalSymlinks(filepath.Join(root, name)); isLink && err == nil && !strings.Contains(link, "up") && name != "target/up" {
			if real, _ := filepath.EvalSymlinks(target); !strings.HasPrefix(resolved, real) {
				t.Errorf("%s leads to %s", entry, resolved)
			}
		}
	}
	return list(t, target), skips, err
}

const untouched = "mine:old up->.."

var archives = []struct {
	name, sent, want string
	skips            int
	refused          bool
}{
	{name: "a folder is merged", sent: "./ ./a/ ./a/f ./mine ./a/l->../mine ./h=>./a/f", want: "a/ a/f:new a/l->../mine h:new mine:new up->.."},
	{name: "a link that is there is replaced", sent: "./ up", want: "mine:old up:new"},
	{name: "a link that is there is not followed", sent: "./ up/ up/victim", refused: true},
	{name: "a name that goes up", sent: "./ ../victim", refused: true},
	{name: "a name that goes down and up", sent: "./ a/ a/../../victim", refused: true},
	{name: "an absolute name", sent: "./ /victim", refused: true},
	{name: "a file under a link", sent: "./ a/ l->a l/f", refused: true},
	{name: "a file over a link", sent: "./ l->mine l", refused: true},
	{name: "a link in place of the folder", sent: ".->.. victim", refused: true},
	{name: "more after a single file", sent: "f ../victim", refused: true},
	{name: "a file in place of a folder", sent: "f", refused: true},
	{name: "nothing", refused: true},
	{name: "links that lead out", sent: "./ a->/ b->../victim c->x/../../victim", skips: 3},
	{name: "a link that leads out through another", sent: "./ here->. out->here/..", want: "here->. " + untouched, skips: 1},
	{name: "a link moved up by a second name", sent: "./ a/ a/l->.. out=>a/l", want: "a/ a/l->.. " + untouched, skips: 1},
	{name: "a second name for a file outside", sent: "./ h=>../../victim g=>../mine", skips: 2},
	{name: "a pipe", sent: "./ p|", skips: 1},
}

func TestUnpackWritesNothingOutsideItsTarget(t *testing.T) {
	for _, test := range archives {
		t.Run(test.name, func(t *testing.T) {
			got, skips, err := unpack(t, bytes.NewReader(tarOf(test.sent)))
			if test.want == "" {
				test.want = untouched
			}
			if diff := cmp.Diff(strings.Fields(test.want), got); diff != "" || skips != test.skips || (err != nil) != test.refused {
				t.Errorf("got %v and %d skips\n%s", err, skips, diff)
			}
		})
	}
}

func TestACutAnywhereLeavesTheTargetAsItWas(t *testing.T) {
	whole, cut := tarOf("./ mine a/ a/f"), errors.New("cut")
	for at := 0; at <= len(whole); at += 256 {
		got, _, err := unpack(t, io.MultiReader(bytes.NewReader(whole[:at]), iotest.ErrReader(cut)))
		if diff := cmp.Diff(strings.Fields(untouched), got); diff != "" || !errors.Is(err, cut) {
			t.Errorf("after %d bytes: got %v\n%s", at, err, diff)
		}
	}
}

// FuzzUnpack copies twice to one target, since what the first copy leaves may open a way for the second.
func FuzzUnpack(f *testing.F) {
	for _, test := range archives {
		f.Add(test.sent, "./ here/ here/l->..", []byte{})
	}
	f.Add("", "", tarOf("./ a/ a/f"))
	f.Fuzz(func(t *testing.T, first, second string, raw []byte) {
		_, _, _ = unpack(t, bytes.NewReader(tarOf(first)), bytes.NewReader(tarOf(second)), bytes.NewReader(raw))
	})
}

func TestPackKeepsNamesAndEndsWithItsMark(t *testing.T) {
	source, name := t.TempDir(), "-"+strings.Repeat("é\n", 60)
	check(t, errors.Join(os.WriteFile(filepath.Join(source, name), nil, 0o600), os.Symlink("/etc", filepath.Join(source, "link"))))
	var packed bytes.Buffer
	check(t, Pack(&packed, source, nil))
	var got []string
	for in := tar.NewReader(&packed); ; {
		header, err := in.Next()
		if err != nil {
			break
		}
		got = append(got, header.Name+header.Linkname)
	}
	if diff := cmp.Diff([]string{Item, Item + "/" + name, Item + "/link/etc", Complete}, got); diff != "" {
		t.Error(diff)
	}
}
