// Package wire is what users, the gateway and the agents say to each other. It is not part of Atoll's Go API.
//
// A session is HTTP/2 inside TLS inside a WebSocket. The WebSocket gets through the hub's API server and through any
// proxy, TLS keeps credentials from both, and HTTP/2 gives each stream its own window and tells a reset from an end.
// Users and agents both dial the gateway. A user then sends requests, and an agent serves them.
//
// A stream is one POST. Its body is a Request and then the input. A refusal is a status other than 200. Otherwise the
// answer is the output, and a trailer that says how the stream ended. A stream without that trailer was cut.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// The limits, which docs/gateway.md states.
const (
	// MaxClaimStreams and MaxMemberStreams are kept by each agent.
	MaxClaimStreams  = 256
	MaxMemberStreams = 1024
	// MaxHeaderBytes bounds the headers of any request, and MaxMessageBytes a Request with its command.
	MaxHeaderBytes  = 32 << 10
	MaxMessageBytes = 256 << 10
	// HandshakeTimeout bounds each step of opening a session or a stream.
	HandshakeTimeout = 10 * time.Second
	// MaxLinkLife is the longest that a link may last.
	MaxLinkLife = 24 * time.Hour
	// maxPods bounds the answer to a request of the kind Pods.
	maxPods = 64
)

// Kind says what a Request is for.
type Kind string

// The kinds.
const (
	// Exec runs a command. Its input and output are in channels.
	Exec Kind = "exec"
	// Logs reads a container's log.
	Logs Kind = "logs"
	// Port connects to a pod's port.
	Port Kind = "port"
	// Link is answered by the gateway, with a signed path to a port.
	Link Kind = "link"
	// Pods is answered with a message that lists a Pool's pods which nobody holds, as []Pod.
	Pods Kind = "pods"
)

// Request opens a stream. It names a Claim, or for Logs and Pods a Pool, and never an address.
type Request struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace"`
	Claim     string `json:"claim,omitempty"`
	Pool      string `json:"pool,omitempty"`
	// UID is the Claim's, or else the Pool's. A user may leave it out, and the gateway then fills it in.
	UID types.UID `json:"uid,omitempty"`
	// Replica and Pod narrow the choice of a pod. An agent is always given the Pod of a stream.
	Replica   string `json:"replica,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`

	Command []string `json:"command,omitempty"`
	Stdin   bool     `json:"stdin,omitempty"`
	TTY     bool     `json:"tty,omitempty"`

	Follow   bool   `json:"follow,omitempty"`
	Previous bool   `json:"previous,omitempty"`
	Tail     *int64 `json:"tail,omitempty"`

	Port int32 `json:"port,omitempty"`
	// DryRun has a stream judged and not opened.
	DryRun bool `json:"dryRun,omitempty"`
	// Life is how long a link lasts.
	Life time.Duration `json:"life,omitempty"`
}

// Pod is a pod that nobody holds.
type Pod struct {
	Name   string `json:"name"`
	Member string `json:"member"`
	// Troubled is set if it is not Ready, or a container of it has restarted.
	Troubled bool `json:"troubled,omitempty"`
}

// FirstPods orders pods, the troubled first, and returns as many as an answer may have.
func FirstPods(pods []Pod) []Pod {
	healthy := map[bool]int{false: 1}
	slices.SortStableFunc(pods, func(a, b Pod) int { return healthy[a.Troubled] - healthy[b.Troubled] })
	return pods[:min(len(pods), maxPods)]
}

// Greeting is the gateway's first message to an agent.
type Greeting struct {
	// Replica names the AccessPoint that the agent has reached.
	Replica string `json:"replica"`
	Refusal *Error `json:"refusal,omitempty"`
}

// Check returns an error for a Request that makes no sense.
func (r *Request) Check() error {
	ofPool := r.Kind == Pods || r.Kind == Logs && r.Claim == ""
	switch {
	case !slices.Contains([]Kind{Exec, Logs, Port, Link, Pods}, r.Kind):
		return Errorf(BadRequest, "streams of the kind %.32q are unknown here: upgrade the gateway and the agents", r.Kind)
	case r.Namespace == "" || ofPool != (r.Claim == "") || ofPool != (r.Pool != ""):
		return Errorf(BadRequest, "the request must name a namespace, and a Claim or else, for logs, a Pool")
	case r.Kind == Exec && len(r.Command) == 0:
		return Errorf(BadRequest, "the command is empty: name a program")
	case slices.ContainsFunc(r.Command, func(arg string) bool { return !utf8.ValidString(arg) }):
		return Errorf(BadRequest, "an argument is not UTF-8, which is all that a kubelet takes: pass it on stdin")
	case (r.Kind == Port || r.Kind == Link) && (r.Port < 1 || r.Port > 65535):
		return Errorf(BadRequest, "%d is not a port: use one from 1 to 65535", r.Port)
	case r.Kind == Link && (r.Life <= 0 || r.Life > MaxLinkLife):
		return Errorf(BadRequest, "a link cannot last %s: ask for a time above zero and up to %s", r.Life, MaxLinkLife)
	}
	return nil
}

// AllowedBy returns an error unless a Pool's access, which may be nil, allows the Request.
func (r *Request) AllowedBy(pool string, access *atoll.Access) error {
	if access == nil {
		access = &atoll.Access{}
	}
	var remedy string
	switch r.Kind {
	case Exec:
		if !access.Exec {
			remedy = "running commands: set its access.exec to true"
		}
	case Logs, Pods:
		if !access.Logs {
			remedy = "reading logs: set its access.logs to true"
		}
	default:
		if !slices.ContainsFunc(access.Ports, func(p atoll.PortRange) bool { return p.Port <= r.Port && r.Port <= max(p.Port, p.EndPort) }) {
			remedy = fmt.Sprintf("port %d: add it to its access.ports", r.Port)
		}
	}
	if remedy != "" {
		return Errorf(NoAccess, "Pool %s does not allow %s", pool, remedy)
	}
	return nil
}

// Message is what can be sent as a message: its length in four bytes, and then its JSON.
type Message interface{ Request | Greeting | []Pod }

// Encode returns a message.
func Encode[M Message](m M) ([]byte, error) {
	text, err := json.Marshal(m)
	if err == nil && len(text) > MaxMessageBytes {
		err = tooLarge(len(text))
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...), err
}

// Decode reads a message, and nothing past it.
func Decode[M Message](r io.Reader) (m M, err error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return m, err
	}
	if size > MaxMessageBytes {
		return m, tooLarge(int(size))
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(r, text); err != nil {
		return m, err
	}
	return m, json.Unmarshal(text, &m)
}

func tooLarge(size int) error {
	return Errorf(TooLarge, "the request takes %d bytes, and the limit is %d: pass long input on stdin", size, MaxMessageBytes)
}
