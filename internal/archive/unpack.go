package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Unpack makes target a copy of what a stream holds: the folder "." and its content, or one file of any name. A folder
// is merged into one that exists.
//
// All goes to a temporary folder first, and reaches target only once r has ended without an error, so a stream that is cut
// changes nothing. No entry is written through a link, and no link is made that could lead out of target.
func Unpack(r io.Reader, target string, skipped Skipped) (err error) {
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	beside := target
	if info, err := os.Stat(target); err != nil || !info.IsDir() {
		beside = filepath.Dir(target)
	}
	stage, err := os.MkdirTemp(beside, ".atoll-cp-")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", beside, errors.Unwrap(err))
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stage)) }()
	root, err := os.OpenRoot(stage)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := (&extraction{root: root, skipped: skipped, folders: map[string]bool{}}).all(r); err != nil {
		return err
	}
	return merge(filepath.Join(stage, Item), target)
}

// extraction is the unpacking of one stream into Item, under a root.
type extraction struct {
	root    *os.Root
	skipped Skipped
	// folders holds the names of the folders that have been made.
	folders map[string]bool
}

// maxPadding bounds what may follow the end of an archive.
const maxPadding = 1 << 20

func (x *extraction) all(r io.Reader) error {
	in := tar.NewReader(r)
	for first := true; ; first = false {
		header, err := in.Next()
		switch {
		case errors.Is(err, io.EOF) && first:
			return errors.New("the pod sent no archive")
		case errors.Is(err, io.EOF):
			// Only the end of r says whether the archive is whole.
			if _, err = io.CopyN(io.Discard, r, maxPadding); err == nil {
				return errors.New("the pod sent more than an archive")
			} else if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		case err != nil:
			return err
		case first && (header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse):
			err = x.file(Item, header, in)
		case first && header.Typeflag == tar.TypeDir && path.Clean(header.Name) == ".":
			err = x.folder(Item, header)
		default:
			err = x.entry(header, in)
		}
		if err != nil {
			return err
		}
	}
}

// place returns where an entry goes, which is always in a folder that the stream has made.
func (x *extraction) place(name string) (string, error) {
	local := filepath.Join(Item, name)
	if !filepath.IsLocal(name) || !x.folders[filepath.Dir(local)] {
		return "", fmt.Errorf("the pod sent %q, which is not in the folder that is being copied", name)
	}
	return local, nil
}

func (x *extraction) entry(header *tar.Header, content io.Reader) error {
	name, err := x.place(header.Name)
	if err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return x.folder(name, header)
	case tar.TypeReg, tar.TypeGNUSparse:
		return x.file(name, header, content)
	case tar.TypeSymlink:
		if staysWithin(header.Linkname, strings.Count(name, string(filepath.Separator))-1) {
			return x.root.Symlink(header.Linkname, name)
		}
		x.skipped(header.Name, fmt.Sprintf("it is a link to %q, which may be outside the copy", header.Linkname))
	case tar.TypeLink:
		// A second name for a link would be that link at another depth.
		if original, err := x.place(header.Linkname); err == nil {
			if info, err := x.root.Lstat(original); err == nil && info.Mode().IsRegular() {
				return x.root.Link(original, name)
			}
		}
		x.skipped(header.Name, fmt.Sprintf("it is another name for %q, which is no file of the copy", header.Linkname))
	default:
		x.skipped(header.Name, "it is "+notCopied)
	}
	return nil
}

// staysWithin reports whether a link that is so many folders deep leads nowhere above them. It may go up only before it
// goes down, since what it passes through on the way down may be another link.
func staysWithin(target string, depth int) bool {
	steps, up := strings.Split(filepath.ToSlash(target), "/"), 0
	for up < len(steps) && steps[up] == ".." {
		up++
	}
	return steps[0] != "" && filepath.VolumeName(target) == "" && up <= depth && !slices.Contains(steps[up:], "..")
}

func (x *extraction) folder(name string, header *tar.Header) error {
	x.folders[name] = true
	return x.root.Mkdir(name, fs.FileMode(header.Mode).Perm()|0o700)
}

func (x *extraction) file(name string, header *tar.Header, content io.Reader) error {
	file, err := x.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(header.Mode).Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close(), x.root.Chtimes(name, header.ModTime, header.ModTime))
}

// merge moves a file or a folder into place. It replaces a link that is there, and never follows one.
func merge(from, to string) error {
	source, err := os.Lstat(from)
	if err != nil {
		return err
	}
	existing, err := os.Lstat(to)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && !source.IsDir() && !existing.IsDir():
		return os.Rename(from, to)
	case err != nil:
		return err
	case source.IsDir() != existing.IsDir():
		return fmt.Errorf("%s is in the way, since only one of it and its copy is a folder: remove it, or copy elsewhere", to)
	}
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		err = errors.Join(err, merge(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return err
}
