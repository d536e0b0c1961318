package e2b

import (
	"crypto/subtle"
	"encoding/base32"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// keyPrefix and hex digits are the form of a key that some SDKs insist on.
const keyPrefix = "e2b_"

// Key returns the API key that stands for a token of the hub's.
func Key(token string) string { return keyPrefix + hex.EncodeToString([]byte(token)) }

// tokenIn returns the token in an API key, which may also be the token itself.
func tokenIn(key string) string {
	if digits, ok := strings.CutPrefix(key, keyPrefix); ok {
		if token, err := hex.DecodeString(digits); err == nil {
			return string(token)
		}
	}
	return key
}

// signer is the gateway's Sign.
type signer func(text string) []byte

var sealEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// seal returns 128 bits, fit for a host name, that stand for a purpose and some facts.
func (s signer) seal(purpose string, facts ...string) string {
	return sealEncoding.EncodeToString(s(url.Values{purpose: facts}.Encode())[:16])
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// id returns the ID of a sandbox: its Claim's name and a seal. As on E2B, the ID alone opens a public sandbox's ports, so
// it must not follow from anything that one who may only read the Claim can see.
func (s signer) id(claim *atoll.Claim, public bool) string {
	purpose := map[bool]string{true: "public", false: "private"}[public]
	return claim.Name + "-" + s.seal(purpose, string(claim.UID))
}

// trafficToken opens the ports of a sandbox that is not public.
func (s signer) trafficToken(claim *atoll.Claim) string { return s.seal("traffic", string(claim.UID)) }

// nameIn returns the name of the Claim in a sandbox's ID, which may also be just that name.
func nameIn(id string) string {
	if at := strings.LastIndex(id, "-"); at > 0 && len(id)-at-1 == sealEncoding.EncodedLen(16) {
		return id[:at]
	}
	return id
}

// access is what a sandbox's access token allows: commands and files in one Claim, for the user who was given it.
type access struct {
	user, namespace, claim string
	uid                    types.UID
}

func (s signer) accessToken(a access) string {
	seal := s.seal("access", a.user, a.namespace, a.claim, string(a.uid))
	return url.Values{"user": {a.user}, "uid": {string(a.uid)}, "seal": {seal}}.Encode()
}

// verify returns what a token allows, if it was made for a Claim of this name.
func (s signer) verify(token, namespace, claim string) (access, error) {
	fields, _ := url.ParseQuery(token)
	a := access{fields.Get("user"), namespace, claim, types.UID(fields.Get("uid"))}
	if !same(token, s.accessToken(a)) {
		return access{}, errorf(http.StatusUnauthorized, "the access token is not this sandbox's: get one with Sandbox.connect")
	}
	return a, nil
}
