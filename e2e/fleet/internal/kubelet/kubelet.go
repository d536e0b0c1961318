// Package kubelet answers an API server's requests for exec, logs and ports, for pods that run nothing. It acts on this
// machine, in a folder for each pod, and only for a client with a certificate of the cluster's.
//
// kwok can serve these too, but needs an object for each pod's folder, and does not pass exit codes on.
// Like the supervisor, the server is a second copy of the calling program, which this package takes over.
package kubelet

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/cri-streaming/pkg/streaming/portforward"

	"github.com/atoll-dev/atoll/e2e/fleet/internal/takeover"
)

// configEnv makes a program run as the kubelet whose Config it holds.
const configEnv takeover.Variable[Config] = "ATOLL_FLEET_KUBELET"

const idleTimeout, creationTimeout = 4 * time.Hour, 30 * time.Second

// Config describes the kubelet of all of a cluster's nodes.
type Config struct {
	Address string
	// Folder gets a folder NAMESPACE/POD for each pod that is used.
	Folder string
	// Kubeconfig reaches the cluster. The other files hold the server's certificate and key, and the authority of its clients.
	Kubeconfig, Certificate, Key, Authority string
}

// Env returns the variable under which a copy of this program is the kubelet.
func (c Config) Env() string { return configEnv.Set(c) }

func init() { configEnv.Run(serve) }

func serve(c Config) error {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	cluster, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	clients, err := cert.NewPool(c.Authority)
	if err != nil {
		return err
	}
	pods := &pods{cluster: cluster, folder: c.Folder, running: map[string]*pod{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/exec/{namespace}/{pod}/{container}", pods.serveExec)
	mux.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", pods.serveLog)
	mux.HandleFunc("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, r *http.Request) {
		portforward.ServePortForward(w, r, loopback{}, r.PathValue("pod"), "", &portforward.V4Options{}, idleTimeout, creationTimeout, portforward.SupportedProtocols)
	})
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: creationTimeout,
		TLSConfig: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients},
	}
	listener, err := net.Listen("tcp", c.Address)
	if err != nil {
		return err
	}
	return server.ServeTLS(lingering{listener}, c.Certificate, c.Key)
}

// loopback takes every pod's ports to be this machine's.
type loopback struct{}

// PortForward implements portforward.PortForwarder.
func (loopback) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	conn, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	go func() {
		_, _ = io.Copy(conn, stream)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, err = io.Copy(stream, conn)
	return err
}
