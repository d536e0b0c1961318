package e2b

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

type processConfig struct {
	Cmd  string            `json:"cmd"`
	Args []string          `json:"args,omitempty"`
	Envs map[string]string `json:"envs,omitempty"`
	Cwd  string            `json:"cwd,omitempty"`
}

type processInfo struct {
	Config processConfig `json:"config"`
	PID    uint32        `json:"pid"`
	Tag    string        `json:"tag,omitempty"`
}

type terminal struct {
	Size struct{ Cols, Rows uint16 } `json:"size"`
}

func (t *terminal) size() []string {
	if t == nil {
		return []string{"", ""}
	}
	return []string{strconv.Itoa(int(t.Size.Rows)), strconv.Itoa(int(t.Size.Cols))}
}

type startRequest struct {
	Process processConfig `json:"process"`
	PTY     *terminal     `json:"pty"`
	Tag     string        `json:"tag"`
	// Stdin is open unless this is false.
	Stdin *bool `json:"stdin"`
}

// startProcess starts a command, which runs on if the caller leaves. As on E2B, the call's deadline also ends the command.
func startProcess(ctx context.Context, s *sandbox, r *startRequest, sink eventSink) error {
	env, err := assignments(r.Process.Envs)
	if err != nil {
		return err
	}
	if r.Process.Cmd == "" || strings.Contains(r.Process.Cmd, "=") {
		return errorf(http.StatusBadRequest, "%.100q cannot be started: name a program, without a =", r.Process.Cmd)
	}
	info, err := json.Marshal(processInfo{Config: r.Process, Tag: r.Tag})
	if err != nil {
		return err
	}
	var seconds, stdin string
	if deadline, ok := ctx.Deadline(); ok {
		seconds = strconv.Itoa(int(time.Until(deadline)/time.Second) + 1)
	}
	if r.Stdin == nil || *r.Stdin || r.PTY != nil {
		stdin = "open"
	}
	args := append(r.PTY.size(), string(info), seconds, stdin, r.Process.Cwd, quote(env), quote([]string{r.Process.Cmd}), quote(r.Process.Args))
	return relayEvents(ctx, s, "start", args, sink)
}

// selected is a request about one command.
type selected struct {
	Process struct {
		PID uint32 `json:"pid"`
		Tag string `json:"tag"`
	} `json:"process"`
}

// pid returns the command's process ID, which it looks up if the request has a tag.
func (r *selected) pid(ctx context.Context, s *sandbox) (string, error) {
	if r.Process.Tag == "" {
		return strconv.FormatUint(uint64(r.Process.PID), 10), nil
	}
	all, err := listProcesses(ctx, s, nil)
	if err != nil {
		return "", err
	}
	for _, p := range all.Processes {
		if p.Tag == r.Process.Tag {
			return strconv.FormatUint(uint64(p.PID), 10), nil
		}
	}
	return "", errorf(http.StatusNotFound, "no command has the tag %.100q", r.Process.Tag)
}

// control does something to the command.
func (r *selected) control(ctx context.Context, s *sandbox, input []byte, action ...string) (*empty, error) {
	pid, err := r.pid(ctx, s)
	if err == nil {
		_, err = s.output(ctx, "control", bytes.NewReader(input), append([]string{pid}, action...)...)
	}
	return &empty{}, err
}

func followProcess(ctx context.Context, s *sandbox, r *selected, sink eventSink) error {
	pid, err := r.pid(ctx, s)
	if err != nil {
		return err
	}
	return relayEvents(ctx, s, "follow", []string{pid}, sink)
}

type inputRequest struct {
	selected
	Input struct{ Stdin, PTY []byte } `json:"input"`
}

func sendInput(ctx context.Context, s *sandbox, r *inputRequest) (*empty, error) {
	return r.control(ctx, s, append(r.Input.Stdin, r.Input.PTY...), "input")
}

func closeStdin(ctx context.Context, s *sandbox, r *selected) (*empty, error) {
	return r.control(ctx, s, nil, "close")
}

type signalRequest struct {
	selected
	// Signal is a name or a number.
	Signal json.RawMessage `json:"signal"`
}

var signals = map[string]string{`"SIGNAL_SIGKILL"`: "KILL", "9": "KILL", `"SIGNAL_SIGTERM"`: "TERM", "15": "TERM"}

func sendSignal(ctx context.Context, s *sandbox, r *signalRequest) (*empty, error) {
	name := signals[string(r.Signal)]
	if name == "" {
		return nil, errorf(http.StatusBadRequest, "the signal must be SIGNAL_SIGKILL or SIGNAL_SIGTERM")
	}
	return r.control(ctx, s, nil, "signal", name)
}

type updateRequest struct {
	selected
	PTY *terminal `json:"pty"`
}

func resize(ctx context.Context, s *sandbox, r *updateRequest) (*empty, error) {
	if r.PTY == nil {
		return nil, errorf(http.StatusBadRequest, "the update has no size of a terminal")
	}
	return r.control(ctx, s, nil, append([]string{"resize"}, r.PTY.size()...)...)
}

type processList struct {
	Processes []processInfo `json:"processes,omitempty"`
}

func listProcesses(ctx context.Context, s *sandbox, _ *empty) (*processList, error) {
	out, err := s.output(ctx, "processes", nil)
	all := &processList{}
	for line := range strings.Lines(out) {
		digits, text, _ := strings.Cut(line, " ")
		pid, badPID := strconv.ParseUint(digits, 10, 32)
		if p := (processInfo{}); badPID == nil && json.Unmarshal([]byte(text), &p) == nil {
			p.PID = uint32(pid)
			all.Processes = append(all.Processes, p)
		}
	}
	return all, err
}
