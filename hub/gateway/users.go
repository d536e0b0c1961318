package gateway

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/wire"
)

const (
	// remembered is how long the hub's word is relied on. Only a yes is remembered.
	remembered    = 10 * time.Second
	maxRemembered = 4096

	authenticatedGroup = "system:authenticated"
)

type user = authenticationv1.UserInfo

// users knows users, and their rights, as the hub's API server does.
type users struct {
	hub     client.Client
	answers *cache.LRUExpireCache
}

func newUsers(hub client.Client) *users {
	return &users{hub: hub, answers: cache.NewLRUExpireCache(maxRemembered)}
}

// recall returns the answer to a question, and asks only if it is not remembered.
func recall[T user | bool | *x509.CertPool](ctx context.Context, u *users, question string, ask func(context.Context) (T, error)) (T, error) {
	key := sha256.Sum256([]byte(question))
	known, _ := u.answers.Get(key)
	if answer, ok := known.(T); ok {
		return answer, nil
	}
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	answer, err := ask(ctx)
	if err == nil {
		u.answers.Add(key, answer, remembered)
	}
	return answer, err
}

// authenticate returns who a request is from: by its certificate, or else by its token, and then by whom it impersonates.
func (u *users) authenticate(ctx context.Context, header http.Header, certificates []*x509.Certificate) (who user, err error) {
	err = wire.Errorf(wire.Unauthenticated, "the request has no credential: send a bearer token of the hub's, or use a link from `atoll link`")
	if len(certificates) > 0 {
		who, err = u.byCertificate(ctx, certificates)
	}
	if token := bearer(header); err != nil && token != "" {
		who, err = u.byToken(ctx, token)
	}
	if err != nil {
		return who, err
	}
	return u.impersonate(ctx, who, header)
}

func bearer(header http.Header) string {
	if scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

func (u *users) byToken(ctx context.Context, token string) (user, error) {
	return recall(ctx, u, "token "+token, func(ctx context.Context) (user, error) {
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
		if err := u.hub.Create(ctx, review); err != nil {
			return user{}, fmt.Errorf("have the hub review a token: %w", err)
		}
		if !review.Status.Authenticated {
			return user{}, wire.Errorf(wire.Unauthenticated, "the hub does not accept the token: get a new one")
		}
		return review.Status.User, nil
	})
}

func (u *users) byCertificate(ctx context.Context, certificates []*x509.Certificate) (user, error) {
	roots, err := recall(ctx, u, "authority", func(ctx context.Context) (*x509.CertPool, error) {
		var published corev1.ConfigMap
		err := u.hub.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication"}, &published)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(published.Data["client-ca-file"]))
		return roots, control.Wrap(err, "read the hub's client authority")
	})
	if err != nil {
		return user{}, err
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, intermediate := range certificates[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	subject := certificates[0].Subject
	if _, err := certificates[0].Verify(options); err != nil {
		return user{}, wire.Errorf(wire.Unauthenticated, "the hub does not accept the client certificate: %v", err)
	} else if subject.CommonName == "" {
		return user{}, wire.Errorf(wire.Unauthenticated, "the client certificate names no user")
	}
	return user{Username: subject.CommonName, Groups: append(slices.Clone(subject.Organization), authenticatedGroup)}, nil
}

// impersonate serves kubectl's --as and --as-group.
func (u *users) impersonate(ctx context.Context, actual user, header http.Header) (user, error) {
	for name := range header {
		if strings.HasPrefix(name, "Impersonate-") && name != authenticationv1.ImpersonateUserHeader && name != authenticationv1.ImpersonateGroupHeader {
			return actual, wire.Errorf(wire.BadRequest, "the gateway impersonates only users and groups: leave out %s", name)
		}
	}
	as := user{Username: header.Get(authenticationv1.ImpersonateUserHeader), Groups: slices.Clone(header.Values(authenticationv1.ImpersonateGroupHeader))}
	if as.Username == "" {
		return actual, nil
	}
	rights := []authorizationv1.ResourceAttributes{{Resource: "users", Name: as.Username}}
	for _, group := range as.Groups {
		rights = append(rights, authorizationv1.ResourceAttributes{Resource: "groups", Name: group})
	}
	if parts := strings.Split(as.Username, ":"); len(parts) == 4 && parts[0] == "system" && parts[1] == "serviceaccount" {
		if rights[0] = (authorizationv1.ResourceAttributes{Resource: "serviceaccounts", Namespace: parts[2], Name: parts[3]}); len(as.Groups) == 0 {
			as.Groups = []string{"system:serviceaccounts", "system:serviceaccounts:" + parts[2]}
		}
	}
	for _, right := range rights {
		right.Verb = "impersonate"
		if err := u.require(ctx, actual, right, "leave out --as"); err != nil {
			return actual, err
		}
	}
	if as.Username != "system:anonymous" {
		as.Groups = append(as.Groups, authenticatedGroup)
	}
	return as, nil
}

// authorize returns an error unless the hub gives a user the right that a request needs.
func (u *users) authorize(ctx context.Context, who user, r *wire.Request) error {
	right := authorizationv1.ResourceAttributes{
		Verb: "create", Group: atoll.GroupVersion.Group, Version: atoll.GroupVersion.Version, Resource: "claims", Namespace: r.Namespace, Name: r.Claim,
	}
	switch r.Kind {
	case wire.Exec:
		right.Subresource = "exec"
	case wire.Port, wire.Link:
		right.Subresource = "proxy"
	case wire.Logs, wire.Pods:
		right.Verb, right.Subresource = "get", "log"
	}
	if r.Pool != "" {
		right.Resource, right.Name = "pools", r.Pool
	}
	return u.require(ctx, who, right, "ask for the role atoll-claim in namespace "+r.Namespace)
}

func (u *users) require(ctx context.Context, who user, right authorizationv1.ResourceAttributes, remedy string) error {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: who.Username, UID: who.UID, Groups: who.Groups, Extra: map[string]authorizationv1.ExtraValue{}, ResourceAttributes: &right,
	}}
	for key, values := range who.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	question, err := json.Marshal(review.Spec)
	if err != nil {
		return err
	}
	_, err = recall(ctx, u, "right "+string(question), func(ctx context.Context) (bool, error) {
		if err := u.hub.Create(ctx, review); err != nil || review.Status.Allowed {
			return err == nil, control.Wrap(err, "have the hub review a right")
		}
		what := strings.TrimSuffix(right.Resource+"/"+right.Subresource, "/")
		if right.Name != "" {
			what += fmt.Sprintf(" for %q", right.Name)
		}
		return false, wire.Errorf(wire.Forbidden, "%s may not %s %s: %s", who.Username, right.Verb, what, remedy)
	})
	return err
}
