package harness

import "os"

// GatewayURLs returns two URLs of the gateway, which are two replicas' if those have their own. For a gateway with no
// address, both are $ATOLL_E2E_GATEWAY.
func (e *Env) GatewayURLs() [2]string {
	e.T.Helper()
	if points := e.AccessPoints(); points[0].Spec.Address != "" {
		return [2]string{points[0].Spec.Address, points[len(points)-1].Spec.Address}
	}
	url := os.Getenv("ATOLL_E2E_GATEWAY")
	if url == "" {
		e.T.Skip("needs a URL of the gateway in $ATOLL_E2E_GATEWAY")
	}
	return [2]string{url, url}
}
