package main

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"time"
)

// An authority signs certificates as a public one does: a root signs an issuer,
// and the issuer signs each host. They all share one key, which saves a client no work.
type authority struct {
	key          *ecdsa.PrivateKey
	root, issuer *x509.Certificate
	certificates map[string]*tls.Certificate // The key is a host's name.
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	a := &authority{key: key, certificates: map[string]*tls.Certificate{}}
	signer := func(name string) *x509.Certificate {
		return &x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	}
	a.root, err = a.sign(signer("Benchmark root"), nil)
	if err != nil {
		return nil, err
	}
	a.issuer, err = a.sign(signer("Benchmark issuer"), a.root)
	return a, err
}

// sign makes a certificate from template. If parent is nil, the certificate signs itself.
func (a *authority) sign(template, parent *x509.Certificate) (*x509.Certificate, error) {
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, cmp.Or(parent, template), a.key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func (a *authority) issue(host string) error {
	leaf, err := a.sign(&x509.Certificate{Subject: pkix.Name{CommonName: host}, DNSNames: []string{host}}, a.issuer)
	if err != nil {
		return err
	}
	a.certificates[host] = &tls.Certificate{Certificate: [][]byte{leaf.Raw, a.issuer.Raw}, PrivateKey: a.key}
	return nil
}

func (a *authority) certificateFor(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	return a.certificates[hello.ServerName], nil
}
