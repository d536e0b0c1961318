package e2b

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

type entry struct {
	Name          string    `json:"name"`
	Type          string    `json:"type"`
	Path          string    `json:"path"`
	Size          int64     `json:"size,string"`
	Mode          uint32    `json:"mode"`
	Permissions   string    `json:"permissions"`
	Owner         string    `json:"owner"`
	Group         string    `json:"group"`
	ModifiedTime  time.Time `json:"modifiedTime"`
	SymlinkTarget string    `json:"symlinkTarget,omitempty"`
}

// The bits of a mode that say what a file is.
const kindBits, folderBits, linkBits = 0o170000, 0o040000, 0o120000

// parseEntries reads what scripts/entries.sh prints: records of three fields, each followed by a mark that no name holds.
// A record is a file's figures, its path and nothing, or "link", a link's path, and then its kind and its target.
func parseEntries(out, mark string) ([]entry, error) {
	fields := strings.Split(out, mark)
	var entries []entry
	links := map[string]string{}
	for ; len(fields) > 3; fields = fields[3:] {
		figures, name := strings.TrimSpace(fields[0]), path.Clean(fields[1])
		if figures == "link" {
			links[name] = strings.TrimSuffix(fields[2], "\n")
			continue
		}
		e := entry{Name: path.Base(name), Path: name, Type: "FILE_TYPE_FILE"}
		var mode uint32
		var modified int64
		if _, err := fmt.Sscanf(figures, "%x %d %d %s %s", &mode, &e.Size, &modified, &e.Owner, &e.Group); err != nil {
			return nil, errorf(http.StatusInternalServerError, "the sandbox's stat printed %.100q, and %s", figures, needs)
		}
		shown := fs.FileMode(mode).Perm()
		e.Mode, e.ModifiedTime = uint32(shown), time.Unix(min(max(0, modified), never.Unix()), 0).UTC()
		switch mode & kindBits {
		case folderBits:
			e.Type, shown = "FILE_TYPE_DIRECTORY", shown|fs.ModeDir
		case linkBits:
			e.Type, shown = "FILE_TYPE_SYMLINK", shown|fs.ModeSymlink
		}
		e.Permissions = shown.String()
		entries = append(entries, e)
	}
	for i := range entries {
		// As on E2B, a link has the type of what it leads to.
		if kind, target, ok := strings.Cut(links[entries[i].Path], " "); ok {
			entries[i].Type, entries[i].SymlinkTarget = cmp.Or(map[string]string{"d": "FILE_TYPE_DIRECTORY", "f": "FILE_TYPE_FILE"}[kind], entries[i].Type), target
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, nil
}

// entries has scripts/entries.sh do something, and returns the entries that it shows.
func (s *sandbox) entries(ctx context.Context, action ...string) ([]entry, error) {
	mark := rand.Text()[:12]
	out, err := s.output(ctx, "entries", nil, append([]string{mark}, action...)...)
	if err != nil {
		return nil, err
	}
	return parseEntries(out, mark)
}

type entryResponse struct {
	Entry entry `json:"entry"`
}

func (s *sandbox) entry(ctx context.Context, action ...string) (*entryResponse, error) {
	entries, err := s.entries(ctx, action...)
	if len(entries) != 1 {
		return nil, cmp.Or(err, errorf(http.StatusNotFound, "the file is no longer there"))
	}
	return &entryResponse{entries[0]}, nil
}

type pathRequest struct {
	Path  string `json:"path"`
	Depth uint16 `json:"depth"`
}

func stat(ctx context.Context, s *sandbox, r *pathRequest) (*entryResponse, error) {
	return s.entry(ctx, "stat", r.Path)
}

func makeFolder(ctx context.Context, s *sandbox, r *pathRequest) (*entryResponse, error) {
	return s.entry(ctx, "mkdir", r.Path)
}

func move(ctx context.Context, s *sandbox, r *struct{ Source, Destination string }) (*entryResponse, error) {
	return s.entry(ctx, "move", r.Source, r.Destination)
}

func remove(ctx context.Context, s *sandbox, r *pathRequest) (*empty, error) {
	if r.Path == "" {
		return nil, errorf(http.StatusBadRequest, "the path to remove is empty: name it")
	}
	_, err := s.entries(ctx, "remove", r.Path)
	return &empty{}, err
}

type entryList struct {
	Entries []entry `json:"entries,omitempty"`
}

func listFolder(ctx context.Context, s *sandbox, r *pathRequest) (*entryList, error) {
	entries, err := s.entries(ctx, "list", r.Path, strconv.Itoa(int(max(1, r.Depth))))
	return &entryList{entries}, err
}
