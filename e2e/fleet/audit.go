package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"
)

// The users that Atoll's processes are on their own clusters.
const (
	HubUser   = "system:serviceaccount:" + systemNamespace + ":atoll-hub"
	AgentUser = "system:serviceaccount:" + systemNamespace + ":atoll-agent"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: ["system:apiserver"]}
- {level: Metadata, verbs: [create, update, patch, delete, deletecollection]}
`

// Write is a kind of API write.
type Write struct {
	User, Verb string
	// Resource is as in "pods" or "pools/status".
	Resource string
}

func (f *Fleet) auditLog(cluster string) string { return f.Log(Component(cluster, "audit")) }

// Writes counts the write requests, failed ones included and dry runs not, that a cluster has received since a time. It needs
// Options.Audit.
func (f *Fleet) Writes(cluster string, since time.Time) (map[Write]int, error) {
	return f.WritesBetween(cluster, since, time.Now())
}

// WritesBetween is Writes up to a time.
func (f *Fleet) WritesBetween(cluster string, since, until time.Time) (map[Write]int, error) {
	if err := f.checkCluster(cluster); err != nil {
		return nil, err
	}
	if !f.state.Options.Audit {
		return nil, errors.New("writes are counted only in a fleet that was started with the audit option")
	}
	log, err := os.Open(f.auditLog(cluster))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	counts := map[Write]int{}
	for decoder := json.NewDecoder(log); ; {
		var event struct {
			Verb, RequestURI         string
			User                     struct{ Username string }
			ObjectRef                struct{ Resource, Subresource string }
			RequestReceivedTimestamp time.Time
		}
		// The last line may be half written.
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return counts, nil
		} else if err != nil {
			return nil, fmt.Errorf("read %s: %w", log.Name(), err)
		}
		if at := event.RequestReceivedTimestamp; !at.Before(since) && at.Before(until) && !strings.Contains(event.RequestURI, "dryRun=") {
			counts[Write{event.User.Username, event.Verb, path.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)}]++
		}
	}
}
