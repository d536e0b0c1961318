package e2b

import (
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"
)

func readFile(s *sandbox, w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	body := &counted{Writer: w}
	err := s.run(r.Context(), "read", nil, body, r.URL.Query().Get("path"))
	if err != nil && body.bytes > 0 {
		panic(http.ErrAbortHandler) // It is too late for a status, and the file must not look whole.
	}
	return err
}

type counted struct {
	io.Writer
	bytes int
}

func (c *counted) Write(p []byte) (int, error) {
	c.bytes += len(p)
	return c.Writer.Write(p)
}

type writtenFile struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Path string `json:"path"`
}

// writeFiles takes one file as the body, or any number as a form.
func writeFiles(s *sandbox, w http.ResponseWriter, r *http.Request) (err error) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return errorf(http.StatusBadRequest, "the body is not in gzip: %v", err)
		}
	}
	written, only := []writtenFile{}, r.URL.Query().Get("path")
	write := func(name string, content io.Reader) error {
		// The pod sees the same end of its input after a cut, so a mark tells it that the file is whole.
		mark := rand.Text()
		out, err := s.output(r.Context(), "write", io.MultiReader(content, strings.NewReader(mark)), name, mark)
		written = append(written, writtenFile{Name: path.Base(path.Clean(out)), Type: "file", Path: path.Clean(out)})
		return err
	}
	if kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == "multipart/form-data" {
		err = eachFile(multipart.NewReader(body, parameters["boundary"]), func(part *multipart.Part) error {
			if only != "" && len(written) > 0 {
				return errorf(http.StatusBadRequest, "the form has several files for the one path %.200q", only)
			}
			return write(cmp.Or(only, fileName(part.Header.Get("Content-Disposition"), r.UserAgent())), part)
		})
	} else {
		err = write(only, body)
	}
	if err != nil {
		_, _ = io.Copy(io.Discard, r.Body) // A client that is still sending would not read the error.
		return err
	}
	reply(w, http.StatusOK, written)
	return nil
}

func eachFile(form *multipart.Reader, write func(*multipart.Part) error) error {
	for {
		part, err := form.NextRawPart()
		if err == io.EOF { // A form that is cut gives an error that wraps io.EOF.
			return nil
		} else if err != nil {
			return errorf(http.StatusBadRequest, "the form cannot be read: %v", err)
		}
		if err := write(part); err != nil {
			return err
		}
	}
}

// The SDKs escape a file's name in a form as HTML does. Python's also doubles backslashes, and escapes a tab.
var (
	unescapeHTML   = strings.NewReplacer("%22", `"`, "%0A", "\n", "%0D", "\r")
	unescapePython = strings.NewReplacer("%22", `"`, "%0A", "\n", "%0D", "\r", "%09", "\t", `\\`, `\`)
)

// fileName returns the whole path in a part's Content-Disposition. The library would keep only its last element.
func fileName(disposition, userAgent string) string {
	_, quoted, _ := strings.Cut(disposition, `; filename="`)
	name, _, _ := strings.Cut(quoted, `"`)
	if strings.Contains(userAgent, "python") {
		return unescapePython.Replace(name)
	}
	return unescapeHTML.Replace(name)
}
