package e2b

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/atoll-dev/atoll/pkg/wire"
)

const trafficHeader = "E2b-Traffic-Access-Token"

// noDomain is given to the SDKs where sandboxes have no host names. Without any, they would make up a host of E2B's own.
const noDomain = "the-gateway-has-no-e2b-domain.invalid"

// labelIn returns the one label by which a host is under a domain. Either may have a port.
func labelIn(host, domain string) (label string, ok bool) {
	label, parent, _ := strings.Cut(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
	return label, domain != "" && strings.TrimSuffix(parent, ".") == (&url.URL{Host: domain}).Hostname()
}

// byHost serves the ports of sandboxes, at PORT-ID.DOMAIN. No other route is served under such a name, whose origin is a pod's.
func (s *server) byHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		label, under := labelIn(r.Host, s.domain)
		digits, id, _ := strings.Cut(label, "-")
		port, err := strconv.ParseUint(digits, 10, 16)
		if !under || err != nil {
			next.ServeHTTP(w, r)
			return
		}
		sign := signer(s.calls.Sign)
		for _, claim := range s.calls.Named(nameIn(id)) {
			token, private := sign.trafficToken(claim), same(id, sign.id(claim, false))
			switch {
			case private && !same(r.Header.Get(trafficHeader), token):
				fail(w, errorf(http.StatusForbidden, "the sandbox allows no public traffic: send its trafficAccessToken in the header %s", trafficHeader))
			case private || same(id, sign.id(claim, true)):
				s.calls.Proxy(w, r, "the host name of a sandbox", wire.Request{Namespace: claim.Namespace, Claim: claim.Name, UID: claim.UID, Port: int32(port)}, token)
			default:
				continue
			}
			return
		}
		fail(w, errorf(statusGone, "there is no such sandbox"))
	})
}
