// Package archive moves a file or a folder as a tar stream. What it unpacks comes from a pod, and is trusted in nothing.
package archive

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// The names at the top of what Pack writes. Complete is the last entry, so a stream that has it was not cut.
const (
	Item     = "item"
	Complete = "complete"
)

// Skipped is told of each entry that is left out, and why.
type Skipped func(name, why string)

// Pack writes a file or a folder. It follows source if that is a link, and keeps the links inside a folder as they are.
func Pack(w io.Writer, source string, skipped Skipped) error {
	source, err := filepath.EvalSymlinks(source)
	if err != nil {
		return err
	}
	out := tar.NewWriter(w)
	err = filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if kind := entry.Type(); !kind.IsRegular() && !kind.IsDir() && kind != fs.ModeSymlink {
			if file == source {
				return fmt.Errorf("%s is %s", file, notCopied)
			}
			skipped(file, "it is "+notCopied)
			return nil
		}
		name, err := filepath.Rel(source, file)
		if err != nil {
			return err
		}
		return add(out, file, path.Join(Item, filepath.ToSlash(name)), entry)
	})
	if err != nil {
		return err
	}
	if err := out.WriteHeader(&tar.Header{Name: Complete, Mode: 0o600}); err != nil {
		return err
	}
	return out.Close()
}

const notCopied = "neither a file, a folder nor a link"

func add(out *tar.Writer, file, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatGNU}
	switch {
	case entry.IsDir():
		header.Typeflag, header.Mode = tar.TypeDir, header.Mode|0o700
		return out.WriteHeader(header)
	case entry.Type() == fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(file); err != nil {
			return err
		}
		return out.WriteHeader(header)
	}
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := out.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(out, content, header.Size); err != nil {
		return fmt.Errorf("send %s: %w", file, err)
	}
	return nil
}
