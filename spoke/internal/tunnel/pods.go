package tunnel

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/atoll-dev/atoll/pkg/wire"
)

// maxStatus bounds what is read of an error from the member.
const maxStatus = 16 << 10

// Pods reaches into a member's pods.
type Pods struct {
	server    *url.URL
	transport http.RoundTripper
	// dial says that ports are reached by the pod's address, and not through the API server.
	dial bool
	// pingAfter is how long a stream may be quiet, so that no load balancer before the API server drops it.
	pingAfter time.Duration
}

// NewPods returns the Pods of the member that a configuration reaches.
func NewPods(config *rest.Config, dial bool) (*Pods, error) {
	// Each stream gets a connection of its own, so that one that stalls holds up none of the agent's other calls.
	config = rest.CopyConfig(config)
	config.NextProtos = []string{"http/1.1"}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	return &Pods{server: server, transport: transport, dial: dial, pingAfter: 20 * time.Second}, err
}

func (p *Pods) logs(ctx context.Context, pod *corev1.Pod, container string, r *wire.Request) (wire.Work, error) {
	query := url.Values{"container": {container}, "follow": {strconv.FormatBool(r.Follow)}, "previous": {strconv.FormatBool(r.Previous)}}
	if r.Tail != nil {
		query.Set("tailLines", strconv.FormatInt(*r.Tail, 10))
	}
	body, err := p.call(ctx, http.MethodGet, pod, "log", query, http.Header{})
	return func(output io.Writer) (int, error) {
		_, err := io.Copy(output, body)
		if err == nil {
			// The API server also ends a log as if it were whole when it loses the kubelet, so the kubelet is asked once more.
			_, err = p.call(ctx, http.MethodGet, pod, "log", url.Values{"container": {container}, "previous": query["previous"], "tailLines": {"0"}}, http.Header{})
		}
		if err != nil {
			return 0, wire.Errorf(wire.Cut, "the log of pod %s was cut: %v", pod.Name, err)
		}
		return 0, nil
	}, err
}

// call asks for one of a pod's subresources, and returns the answer's body, which is closed when ctx ends.
func (p *Pods) call(ctx context.Context, method string, pod *corev1.Pod, subresource string, query url.Values, header http.Header) (io.ReadCloser, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer time.AfterFunc(wire.HandshakeTimeout, func() { giveUp(fmt.Errorf("no answer within %s", wire.HandshakeTimeout)) }).Stop()
	address := p.server.JoinPath("api/v1/namespaces", pod.Namespace, "pods", pod.Name, subresource)
	address.RawQuery = query.Encode()
	req, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header = header
	resp, err := p.transport.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("reach pod %s through the member's API server: %w", pod.Name, err)
	}
	context.AfterFunc(ctx, func() { _ = resp.Body.Close() })
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp.Body, nil
	}
	text, _ := io.ReadAll(io.LimitReader(resp.Body, maxStatus))
	status := metav1.Status{Message: strings.TrimSpace(string(text))}
	_ = json.Unmarshal(text, &status) // A kubelet answers in plain text.
	if resp.StatusCode == http.StatusForbidden {
		status.Message += "; the member's administrator must give the agent the role atoll-agent-gateway"
	}
	return nil, wire.Errorf(wire.Failed, "the member refuses: %s", status.Message)
}
