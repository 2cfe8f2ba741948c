package machine

import (
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/proofbox/proofbox/node/control"
)

// PublicKey returns the key that belongs to a 32-byte secret.
func PublicKey(secret []byte) []byte {
	return ed25519.NewKeyFromSeed(secret)[ed25519.SeedSize:]
}

// Certify makes p's certificate: its public key, then the authority's signature over that key,
// p's id and p's address.
func Certify(authority ed25519.PrivateKey, p control.Peer, public []byte) []byte {
	return slices.Concat(public, ed25519.Sign(authority, claim(p, public)))
}

func claim(p control.Peer, public []byte) []byte {
	id := p.ID.Bytes()
	return binary.BigEndian.AppendUint32(slices.Concat(public, id[:]), uint32(p.Addr))
}

// rememberedCertificates bounds the cache that spares a second check of one certificate.
const rememberedCertificates = 4096

type notary struct {
	key       ed25519.PrivateKey
	authority ed25519.PublicKey
	checked   map[string]bool
}

// NewNotary returns the Ed25519 notary of a node.
func NewNotary(start control.Start) (Notary, error) {
	if len(start.Secret) != ed25519.SeedSize || len(start.Authority) != ed25519.PublicKeySize {
		return nil, errors.New("the start request lacks a secret or an authority")
	}
	return &notary{ed25519.NewKeyFromSeed(start.Secret), start.Authority, map[string]bool{}}, nil
}

func (n *notary) Certified(p control.Peer) bool {
	if len(p.Certificate) != ed25519.PublicKeySize+ed25519.SignatureSize {
		return false
	}
	claimed, signature := claim(p, p.Certificate[:ed25519.PublicKeySize]), p.Certificate[ed25519.PublicKeySize:]
	whole := string(claimed) + string(signature)
	if n.checked[whole] {
		return true
	}
	if !ed25519.Verify(n.authority, claimed, signature) {
		return false
	}
	if len(n.checked) >= rememberedCertificates {
		clear(n.checked)
	}
	n.checked[whole] = true
	return true
}

func (n *notary) Sign(data []byte) []byte { return ed25519.Sign(n.key, data) }

func (n *notary) Verify(p control.Peer, data, signature []byte) bool {
	return n.Certified(p) && ed25519.Verify(p.Certificate[:ed25519.PublicKeySize], data, signature)
}
