// Package totp makes and checks RFC 6238 codes with the settings that every authenticator app takes:
// SHA-1, six digits and 30 seconds.
package totp

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// Digits is the length of a code.
const Digits = 6

const (
	period     = 30
	secretSize = 20
)

// Secret is what the gateway and the app share.
type Secret []byte

// New returns a random secret.
func New() Secret {
	s := make(Secret, secretSize)
	rand.Read(s)
	return s
}

// Parse reads what String wrote.
func Parse(text string) (Secret, error) {
	s, err := base32.StdEncoding.DecodeString(text)
	if err != nil || len(s) != secretSize {
		return nil, errors.New("the secret must be 32 characters of base32")
	}
	return s, nil
}

func (s Secret) String() string { return base32.StdEncoding.EncodeToString(s) }

// URI is what an app reads from a QR code.
func (s Secret) URI(issuer, user string) string {
	issuer = strings.ReplaceAll(issuer, ":", "-") // a colon ends the issuer in the label
	u := url.URL{Scheme: "otpauth", Host: "totp", Path: "/" + issuer + ":" + user, RawQuery: url.Values{"secret": {s.String()}, "issuer": {issuer}}.Encode()}
	return u.String()
}

// Code is what an app shows at a time.
func (s Secret) Code(at time.Time) string { return s.code(at.Unix() / period) }

func (s Secret) code(step int64) string {
	mac := hmac.New(sha1.New, s)
	mac.Write(binary.BigEndian.AppendUint64(nil, uint64(step)))
	sum := mac.Sum(nil)
	return fmt.Sprintf("%06d", binary.BigEndian.Uint32(sum[sum[len(sum)-1]&0xf:])&0x7fff_ffff%1_000_000)
}

// Match returns the time step of a code that is right now, or was or will be one step away.
// The caller must accept each step once, and none before the last.
func (s Secret) Match(code string, now time.Time) (step int64, ok bool) {
	for offset := int64(-1); offset <= 1; offset++ {
		if candidate := now.Unix()/period + offset; hmac.Equal([]byte(code), []byte(s.code(candidate))) {
			step, ok = candidate, true
		}
	}
	return step, ok
}
