package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/hub/e2b"
	"github.com/atoll-dev/atoll/pkg/names"
)

// e2bAccount is the ServiceAccount that stands in for a user who has no token.
const e2bAccount = "atoll-e2b"

func newE2B() *cobra.Command {
	var address, account string
	life := timeLimit(24 * time.Hour)
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the variables with which E2B's SDKs use this fleet",
		Long: `Print shell commands that point E2B's SDKs at the gateway and at this namespace. The key is your own token. If your
kubeconfig has none, it is a token of the ServiceAccount ` + e2bAccount + `, which is made if need be and given the role atoll-claim.`,
		Example: `  eval "$(atoll e2b env)"`,
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&address, "address", "", "The gateway's URL (default: the one that it publishes)")
	cmd.Flags().StringVar(&account, "service-account", "", "Make the key from a token of this ServiceAccount")
	cmd.Flags().Var(&life, "for", "How long a ServiceAccount's token lasts")
	conn := addConnection(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, namespace, err := conn.open()
		if err != nil {
			return err
		}
		point, err := accessPoint(cmd.Context(), cluster, address)
		if err != nil {
			return err
		}
		token, err := e2bToken(cmd, cluster, metav1.ObjectMeta{Namespace: namespace, Name: account}, time.Duration(life))
		if err != nil {
			return err
		}
		url := point.Address + e2b.Prefix + namespace
		variables := [][2]string{{"E2B_API_URL", url}, {"E2B_SANDBOX_URL", url}, {"E2B_API_KEY", e2b.Key(token)}}
		if point.Authority != "" {
			file, err := saveAuthority(point.Authority)
			if err != nil {
				return err
			}
			variables = append(variables, [2]string{"NODE_EXTRA_CA_CERTS", file})
			fmt.Fprintf(cmd.ErrOrStderr(), "The gateway has a certificate authority of its own. For Python, also set SSL_CERT_FILE to %s.\n", file)
		}
		for _, v := range variables {
			if _, err := fmt.Fprintf(cmd.OutOrStdout(), "export %s='%s'\n", v[0], strings.ReplaceAll(v[1], "'", `'\''`)); err != nil {
				return err
			}
		}
		return nil
	}
	return group(&cobra.Command{Use: "e2b", Short: "Use the fleet through E2B's SDKs"}, cmd)
}

// accessPoint returns how the gateway is reached, with another address if one is given.
func accessPoint(ctx context.Context, cluster *source.Cluster, address string) (work.AccessPointSpec, error) {
	var points work.AccessPointList
	if err := cluster.List(ctx, &points); err != nil && !apierrors.IsForbidden(err) && !meta.IsNoMatchError(err) {
		return work.AccessPointSpec{}, err
	} else if len(points.Items) == 0 {
		return work.AccessPointSpec{}, errors.New("no gateway runs on this cluster: use the hub, and have its administrator set gateway.enabled in the chart")
	}
	point := points.Items[0].Spec
	if point.Address = strings.TrimRight(cmp.Or(address, point.Address), "/"); point.Address == "" {
		return point, fmt.Errorf("the gateway has no address: have the hub's administrator set gateway.address in the chart, or run `kubectl proxy` "+
			"and pass --address http://127.0.0.1:8001/api/v1/namespaces/%s/services/%s:http/proxy", point.Namespace, point.Service)
	}
	return point, nil
}

// e2bToken returns a token of an account or, if that has no name, the user's own.
func e2bToken(cmd *cobra.Command, cluster *source.Cluster, account metav1.ObjectMeta, life time.Duration) (string, error) {
	ctx := cmd.Context()
	if account.Name == "" {
		if cluster.Config.Impersonate.UserName != "" {
			return "", exitf(exitInvalid, "a key cannot impersonate: leave out --as, or name a --service-account")
		}
		if token, err := ownToken(ctx, cluster.Config); token != "" || err != nil {
			return token, err
		}
		account.Name = e2bAccount
		if err := errors.Join(client.IgnoreAlreadyExists(cluster.Create(ctx, &corev1.ServiceAccount{ObjectMeta: account})),
			client.IgnoreAlreadyExists(cluster.Create(ctx, &rbacv1.RoleBinding{
				ObjectMeta: account, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "atoll-claim"},
				Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
			}))); err != nil {
			return "", fmt.Errorf("your kubeconfig has no token, and no account could be made to stand in: pass --token or --service-account: %w", err)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Your kubeconfig has no token, so the key is that of the ServiceAccount %s in namespace %s, for %s.\n", account.Name, account.Namespace, life)
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(life.Seconds()))}}
	if err := cluster.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: account}, request); err != nil {
		return "", fmt.Errorf("get a token of the ServiceAccount %s: %w", account.Name, err)
	}
	return request.Status.Token, nil
}

// ownToken returns the token that a configuration would send, whether that is written in it or comes from a plugin.
func ownToken(ctx context.Context, config *rest.Config) (string, error) {
	var seen tokenCatcher
	transport, err := rest.HTTPWrappersForConfig(config, &seen)
	request, badHost := http.NewRequestWithContext(ctx, http.MethodGet, config.Host, nil)
	if err := cmp.Or(err, badHost); err != nil {
		return "", err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	return string(seen), response.Body.Close()
}

// tokenCatcher keeps a request's token, and sends nothing.
type tokenCatcher string

func (c *tokenCatcher) RoundTrip(r *http.Request) (*http.Response, error) {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		*c = tokenCatcher(token)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func saveAuthority(certificates string) (file string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	file = filepath.Join(cache, "atoll", "gateway-"+names.Hash(certificates, 12)+".crt")
	return file, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(certificates), 0o600))
}
