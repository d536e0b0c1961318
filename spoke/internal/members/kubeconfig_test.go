package members

import (
	"strings"
	"testing"
)

func kubeconfig(cluster, user string) string {
	return `{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {` + cluster + `}}],
  users: [{name: u, user: {` + user + `}}, {name: unused, user: {tokenFile: token}}]}`
}

func TestKubeconfigsMayNotRunProgramsOrReadFiles(t *testing.T) {
	const (
		server = "server: 'https://member.test'"
		exec   = "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Always, command: "
	)
	for name, c := range map[string]struct{ kubeconfig, refusal string }{
		"a token":                      {kubeconfig(server, "token: s3cret"), ""},
		"an allowed plugin":            {kubeconfig(server, exec+"cloud-auth}"), ""},
		"another plugin":               {kubeconfig(server, exec+"other-auth}"), "--allow-exec-plugins"},
		"an allowed name in a folder":  {kubeconfig(server, exec+"./cloud-auth}"), "--allow-exec-plugins"},
		"an auth provider":             {kubeconfig(server, "auth-provider: {name: oidc}"), "auth-provider"},
		"a token file":                 {kubeconfig(server, "tokenFile: token"), "tokenFile names a file"},
		"a file beside a plugin":       {kubeconfig(server, "tokenFile: token, "+exec+"cloud-auth}"), "tokenFile names a file"},
		"a certificate file":           {kubeconfig(server, "client-certificate: tls.crt"), "client-certificate names a file"},
		"a key file":                   {kubeconfig(server, "client-key: tls.key"), "client-key names a file"},
		"an authority file":            {kubeconfig(server+", certificate-authority: ca.crt", "token: s3cret"), "certificate-authority names a file"},
		"plain HTTP":                   {kubeconfig("server: 'http://member.test'", "token: s3cret"), "https"},
		"no server":                    {kubeconfig("", "token: s3cret"), "https"},
		"a context without its user":   {strings.Replace(kubeconfig(server, "token: s3cret"), "user: u}", "user: v}", 1), "does not have"},
		"nothing":                      {"", "no current context"},
		"a token in place of the file": {"s3cret", "not a kubeconfig"},
	} {
		config, err := load([]byte(c.kubeconfig), []string{"cloud-auth"})
		switch {
		case c.refusal == "" && (err != nil || config.Host != "https://member.test"):
			t.Errorf("%s: got %v and %v, want it accepted", name, config, err)
		case c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "s3cret")):
			t.Errorf("%s: got %v, want a refusal that says %q and holds no secret", name, err, c.refusal)
		}
	}
}
