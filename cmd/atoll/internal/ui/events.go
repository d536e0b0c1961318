package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
)

const (
	// The most Claims and moves in a frame.
	frameClaims = 200
	frameMoves  = 100
	// heartbeat is the longest that the stream is silent, so that a reader can tell a quiet fleet from a hung stream.
	heartbeat = 2 * time.Second
)

// frame is one message of the stream. Of the Claims it has only those that wait.
type frame struct {
	overview.Overview
	Scope         string `json:"scope"`
	WaitingClaims int    `json:"waitingClaims"`
	Stale         string `json:"stale,omitempty"`
}

func (s *snapshot) frame() frame {
	f := frame{Overview: s.Overview, Scope: s.scope(), WaitingClaims: int(s.Totals.WaitingClaims)}
	f.Claims, f.Moves = f.Claims[:min(f.WaitingClaims, frameClaims)], f.Moves[:min(len(f.Moves), frameMoves)]
	if s.stale != nil {
		f.Stale = s.stale.Detail
	}
	return f
}

// stream sends server-sent events, for programs that follow the fleet. A slow reader skips frames, and holds up no other.
func (s *Server) stream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, "retry: 1000\n\n")
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	var sent []byte
	for {
		latest, next := s.current()
		if latest != nil {
			encoded, err := json.Marshal(latest.frame())
			if err != nil {
				return
			}
			if !bytes.Equal(encoded, sent) {
				sent = encoded
				fmt.Fprintf(w, "data: %s\n\n", encoded)
			}
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-beat.C:
			fmt.Fprint(w, ": heartbeat\n\n")
		case <-next:
		}
	}
}
