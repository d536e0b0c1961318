package kubelet

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

const followEvery = 50 * time.Millisecond

// serveLog serves the file CONTAINER.log in a pod's folder, or CONTAINER.previous.log.
func (p *pods) serveLog(w http.ResponseWriter, r *http.Request) {
	target, err := p.of(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	name, flags := r.PathValue("container")+".log", os.O_RDONLY|os.O_CREATE
	if r.FormValue("previous") == "true" {
		name, flags = r.PathValue("container")+".previous.log", os.O_RDONLY
	}
	file, err := os.OpenFile(filepath.Join(target.folder, name), flags, 0o600)
	if err != nil {
		http.Error(w, "the container has no such log: "+err.Error(), http.StatusBadRequest)
		return
	}
	defer func() { _ = file.Close() }()
	if tail, err := strconv.Atoi(r.FormValue("tailLines")); err == nil {
		text, _ := io.ReadAll(file)
		lines := slices.Collect(bytes.Lines(text))
		_, _ = w.Write(bytes.Join(lines[max(0, len(lines)-tail):], nil))
	}
	for {
		if _, err := io.Copy(w, file); err != nil || r.FormValue("follow") != "true" || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-target.ctx.Done():
			return
		case <-time.After(followEvery):
		}
	}
}
