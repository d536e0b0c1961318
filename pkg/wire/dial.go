package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
	"k8s.io/client-go/rest"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// ErrHave is the answer of a replica that an agent has a session with already.
var ErrHave = errors.New("the agent has a session with this replica")

// Dialer reaches the gateway at its own address, or else through the hub's API server.
type Dialer struct {
	hubURL string
	hub    http.RoundTripper
}

// NewDialer returns a Dialer. The hub's credential goes only to the hub's API server.
func NewDialer(config *rest.Config) (*Dialer, error) {
	hubURL, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	return &Dialer{hubURL: strings.TrimSuffix(hubURL.String(), "/"), hub: transport}, err
}

// URLs returns where an AccessPoint may be reached, the best first.
func (d *Dialer) URLs(point *work.AccessPoint) (urls []string) {
	if point.Spec.Address != "" {
		urls = append(urls, point.Spec.Address)
	}
	if point.Spec.Service != "" {
		urls = append(urls, fmt.Sprintf("%s/api/v1/namespaces/%s/services/%s:http/proxy", d.hubURL, point.Spec.Namespace, point.Spec.Service))
	}
	return urls
}

// Attempt is one try to get a Session.
type Attempt struct {
	// Point is where to dial. Any of Points may answer.
	Point  *work.AccessPoint
	Points []*work.AccessPoint
	// Path may have a query.
	Path string
	// Certificate returns what to show the gateway. It may be nil.
	Certificate func(*tls.CertificateRequestInfo) (*tls.Certificate, error)
	// Timeout is for each of the Point's URLs.
	Timeout time.Duration
}

// Dial returns a Session whose other end has proved that it has the key of an AccessPoint.
func (d *Dialer) Dial(ctx context.Context, a Attempt) (*Session, error) {
	var failures []error
	for _, url := range d.URLs(a.Point) {
		session, err := d.dial(ctx, url, a)
		if err == nil || errors.Is(err, ErrHave) {
			return session, err
		}
		failures = append(failures, fmt.Errorf("%s: %w", url, err))
	}
	return nil, Errorf(NotConnected, "the gateway cannot be reached: %v", errors.Join(failures...))
}

func (d *Dialer) dial(ctx context.Context, url string, a Attempt) (*Session, error) {
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	transport := &batching{RoundTripper: d.hub}
	if url == a.Point.Spec.Address {
		var err error
		if transport.RoundTripper, err = rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: []byte(a.Point.Spec.Authority)}}); err != nil {
			return nil, err
		}
	}
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	socket, resp, err := websocket.Dial(ctx, url+a.Path, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // The library closes it.
	switch {
	case err == nil:
	case resp == nil:
		return nil, err
	case resp.StatusCode == http.StatusConflict:
		return nil, ErrHave
	default:
		return nil, refusal(resp)
	}
	return secure(ctx, socket, &transport.batcher, tls.Client(connOf(socket), &tls.Config{
		MinVersion:           tls.VersionTLS13,
		GetClientCertificate: a.Certificate,
		InsecureSkipVerify:   true, // The key is pinned, so names and authorities play no part.
		VerifyConnection: func(state tls.ConnectionState) error {
			key := KeyOf(state.PeerCertificates[0])
			if !slices.ContainsFunc(a.Points, func(p *work.AccessPoint) bool { return p.Spec.Key == key }) {
				return errors.New("whatever answers there does not have the key of any AccessPoint")
			}
			return nil
		},
	}))
}

// batching puts a batcher under the connection that its one request is upgraded to.
type batching struct {
	http.RoundTripper
	batcher batcher
}

func (b *batching) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := b.RoundTripper.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if conn, upgraded := resp.Body.(io.ReadWriteCloser); upgraded {
		b.batcher.next = conn
		resp.Body = struct {
			io.ReadCloser
			io.Writer
		}{conn, &b.batcher}
	}
	return resp, nil
}
