package wire

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
)

// NewIdentity returns a certificate of a name and a key, which is a new one if the seed is nil. Nobody vouches for the
// certificate: the other end compares its key with one that it has read from the hub.
func NewIdentity(name string, seed []byte) (*tls.Certificate, error) {
	if seed == nil {
		seed = make([]byte, ed25519.SeedSize)
		_, _ = rand.Read(seed) // It never fails.
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

// KeyOf returns a certificate's public key as it is published.
func KeyOf(certificate *x509.Certificate) string {
	return base64.StdEncoding.EncodeToString(certificate.RawSubjectPublicKeyInfo)
}
