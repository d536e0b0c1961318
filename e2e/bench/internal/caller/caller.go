// Package caller stands in for the part of an agent that dials the gateway. Its streams echo what they are sent.
package caller

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// Caller is the identity of one member's agent.
type Caller struct {
	member   string
	identity *tls.Certificate
}

// New returns a Caller with a new key.
func New(member string) (*Caller, error) {
	identity, err := wire.NewIdentity(member, nil)
	return &Caller{member, identity}, err
}

// Lease returns the Lease that must be on the hub before the Caller dials.
func (c *Caller) Lease() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace: c.member, Name: work.AgentObjectName, Annotations: map[string]string{work.AnnotationKey: wire.KeyOf(c.identity.Leaf)},
	}}
}

// Dial opens a session with one replica of the gateway, and serves it until ctx ends.
func (c *Caller) Dial(ctx context.Context, hub *rest.Config, point *work.AccessPoint) error {
	dialer, err := wire.NewDialer(hub)
	if err != nil {
		return err
	}
	session, err := dialer.Dial(ctx, wire.Attempt{
		Point: point, Points: []*work.AccessPoint{point}, Path: wire.AgentPath, Timeout: wire.HandshakeTimeout,
		Certificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.identity, nil },
	})
	if err != nil {
		return err
	}
	if _, err := session.Greeted(); err != nil {
		return err
	}
	go session.Serve(ctx, http.HandlerFunc(echo), 0)
	return nil
}

func echo(w http.ResponseWriter, r *http.Request) {
	if _, err := wire.Receive(w, r); err != nil {
		wire.Refuse(w, err)
		return
	}
	wire.Reply(r.Context(), w, func(output io.Writer) (int, error) {
		_, err := io.Copy(output, r.Body)
		return 0, err
	})
}

// Points returns the AccessPoints, once there are just so many.
func Points(ctx context.Context, config *rest.Config, n int) (points []work.AccessPoint, err error) {
	hub, err := kube.Connect(config)
	if err != nil {
		return nil, err
	}
	err = kube.Poll(ctx, "the gateway's AccessPoints", 100*time.Millisecond, func() (bool, error) {
		points, err = kube.In[work.AccessPoint](hub, work.GroupVersion.String(), "", "accesspoints").List(ctx)
		return len(points) == n, err
	})
	return points, err
}
