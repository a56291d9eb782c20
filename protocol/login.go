package protocol

import (
	"crypto/rand"
	"crypto/sha1"
	"crypto/subtle"
	"encoding/hex"
	"slices"
)

// NewSeed returns the challenge for one connection's login.
func NewSeed() []byte {
	seed := make([]byte, 8)
	_, _ = rand.Read(seed) // it never fails
	return seed
}

// Account is who may log in. A part that is empty is not checked.
type Account struct {
	User string
	// PasswordHash is SHA1(SHA1(password)).
	PasswordHash []byte
}

// Accepts checks a login. The token is SHA1(password) XOR SHA1(seed + PasswordHash), in hexadecimal.
func (a Account) Accepts(user string, token, seed []byte) bool {
	userFits := a.User == "" || subtle.ConstantTimeCompare([]byte(a.User), []byte(user)) == 1
	if len(a.PasswordHash) == 0 {
		return userFits
	}
	proof, err := hex.AppendDecode(nil, token)
	if err != nil || len(proof) != sha1.Size {
		return false
	}
	mask := sha1.Sum(slices.Concat(seed, a.PasswordHash))
	subtle.XORBytes(proof, proof, mask[:])
	hash := sha1.Sum(proof)
	return subtle.ConstantTimeCompare(hash[:], a.PasswordHash) == 1 && userFits
}
