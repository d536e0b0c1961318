package fleet

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// credentialLife is how long certificates and tokens last.
const credentialLife = 365 * 24 * time.Hour

type keyPair struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// issue makes a key and a certificate for it, signed by ca, or by itself if ca is nil.
func issue(cert *x509.Certificate, ca *keyPair) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	cert.NotBefore, cert.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(credentialLife)
	cert.KeyUsage |= x509.KeyUsageDigitalSignature
	pair := &keyPair{cert: cert, key: key}
	if ca == nil {
		ca = pair
	}
	der, err := x509.CreateCertificate(rand.Reader, cert, ca.cert, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	pair.certPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	pair.keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pair, err
}

func (p *keyPair) write(stem string) error {
	return errors.Join(os.WriteFile(stem+".crt", p.certPEM, 0o600), os.WriteFile(stem+".key", p.keyPEM, 0o600))
}

// writeCredentials gives a cluster its own authority, a serving certificate, and kubeconfigs for the admin and for each
// component, which is a user of its own name so that an audit can tell them apart.
func (f *Fleet) writeCredentials(cluster, address string) error {
	ca, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: cluster}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return err
	}
	serving, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: APIServer}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"localhost"},
	}, ca)
	if err != nil {
		return err
	}
	if err := errors.Join(ca.write(f.private(cluster, "ca")), serving.write(f.private(cluster, "serving"))); err != nil {
		return err
	}
	for _, user := range []string{"admin", controllerManager, scheduler, kwok} {
		pair, err := issue(&x509.Certificate{
			Subject:     pkix.Name{CommonName: user, Organization: []string{"system:masters"}},
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		}, ca)
		if err != nil {
			return err
		}
		path := f.private(cluster, user+".kubeconfig")
		if user == "admin" {
			path = f.Kubeconfig(cluster)
		}
		err = writeKubeconfig(path, cluster,
			&clientcmdapi.Cluster{Server: "https://" + address, CertificateAuthorityData: ca.certPEM},
			&clientcmdapi.AuthInfo{ClientCertificateData: pair.certPEM, ClientKeyData: pair.keyPEM})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeKubeconfig replaces the file in one step, since a process may be reading it.
func writeKubeconfig(path, name string, cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) error {
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".kubeconfig-")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
