package config

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"math/big"
	"strings"
)

// druidPassword undoes Druid's ConfigTools, which pads the password as for an RSA signature
// and applies the private key. crypto/rsa can verify such a block but not open it.
func (r *resolver) druidPassword() (string, error) {
	der, decodeErr := base64.StdEncoding.DecodeString(r.druidKey)
	parsedKey, _ := x509.ParsePKIXPublicKey(der)
	key, isRSA := parsedKey.(*rsa.PublicKey)
	if decodeErr != nil || !isRSA {
		return "", r.entry(keyDruidKey).fail(errors.New("missing, or not an RSA public key; copy the publicKey that Druid's ConfigTools printed, or turn Druid off"))
	}
	sealed, decodeErr := base64.StdEncoding.DecodeString(r.instance.Source.Password)
	block := new(big.Int).SetBytes(sealed)
	block.Exp(block, big.NewInt(int64(key.E)), key.N)
	padded, typeOne := strings.CutPrefix(string(block.FillBytes(make([]byte, key.Size()))), "\x00\x01\xff")
	padding, plain, ended := strings.Cut(padded, "\x00")
	if decodeErr != nil || !typeOne || !ended || strings.Count(padding, "\xff") != len(padding) {
		return "", r.entry(keyDBPassword).fail(errors.New("the public key does not decrypt it; copy both from one run of Druid's ConfigTools, or turn Druid off for a plain password"))
	}
	return plain, nil
}
