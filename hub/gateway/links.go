package gateway

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/atoll-dev/atoll/pkg/wire"
)

const linkPath = "/links/"

// link lets whoever has it reach one port of one Claim for a while.
type link struct {
	User      string    `json:"by"`
	Namespace string    `json:"ns"`
	Claim     string    `json:"claim"`
	UID       types.UID `json:"uid"`
	Replica   string    `json:"replica,omitempty"`
	Pod       string    `json:"pod,omitempty"`
	Port      int32     `json:"port"`
	// Until is in milliseconds since the Unix epoch.
	Until int64 `json:"until"`
}

// makeLink returns the path of a new link. Unless the request names a pod, the link follows the Claim to a replacement.
func (g *gateway) makeLink(ctx context.Context, user string, r wire.Request) ([]byte, error) {
	if _, _, err := g.locate(ctx, &r); err != nil {
		return nil, err
	}
	until := time.Now().Add(r.Life)
	token, err := g.links.sign(link{user, r.Namespace, r.Claim, r.UID, r.Replica, r.Pod, r.Port, until.UnixMilli()})
	log.FromContext(ctx).Info("Signed a link", "user", user, "namespace", r.Namespace, "claim", r.Claim, "port", r.Port, "until", until)
	return []byte(linkPath + token + "/"), err
}

// signer is a key.
type signer []byte

func (s signer) sum(text string) []byte {
	mac := hmac.New(sha256.New, s)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func (s signer) seal(body string) string {
	return body + "." + base64.RawURLEncoding.EncodeToString(s.sum(body))
}

func (s signer) sign(l link) (string, error) {
	text, err := json.Marshal(l)
	return s.seal(base64.RawURLEncoding.EncodeToString(text)), err
}

// verify returns the link in a token that sign made, unless it has expired.
func (s signer) verify(token string, now time.Time) (l link, err error) {
	body, _, _ := strings.Cut(token, ".")
	text, err := base64.RawURLEncoding.DecodeString(body)
	if !hmac.Equal([]byte(token), []byte(s.seal(body))) || err != nil || json.Unmarshal(text, &l) != nil {
		return link{}, wire.Errorf(wire.Unauthenticated, "this is not a link that the gateway has signed: copy all of it, or get a new one with `atoll link`")
	}
	if now.UnixMilli() >= l.Until {
		return link{}, errLinkExpired
	}
	return l, nil
}

var errLinkExpired = wire.Errorf(wire.Unauthenticated, "the link has expired: get a new one with `atoll link`")
