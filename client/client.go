// Package client enrols and signs in from a command line or another Go program.
//
// [Home] does it as the CLI does, and keeps keys and tokens on disk. [Client] is the bare protocol.
package client

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/sallyport-gateway/sallyport/features/imaging"
	"github.com/sallyport-gateway/sallyport/protocol"
	"github.com/sallyport-gateway/sallyport/protocol/factor"
	"github.com/sallyport-gateway/sallyport/shares"
)

const (
	maxReplyBytes  = 4 << 20
	challengeTries = 10
	challengePause = 200 * time.Millisecond // at most
)

// noRoute is how a gateway refuses a host that it does not serve.
const noRoute protocol.Code = "no_route"

// Client talks to one gateway's sign-in host. A refusal is a *protocol.Error.
type Client struct {
	HTTP   *http.Client
	Origin string
	// Key is the device key, and Fingerprint the pin of the gateway's seal key. Submit needs both.
	Key         *ecdsa.PrivateKey
	Fingerprint string
	// Token, if set, goes with every request.
	Token string
}

// ImageUpload reduces an image to what the trait's matcher needs, and splits it into two shares.
func ImageUpload(trait factor.Set, img *imaging.Image) (protocol.Upload, error) {
	img, err := Reduce(trait, img)
	if err != nil {
		return protocol.Upload{}, err
	}
	parts, err := shares.Split(img, 2)
	return protocol.Upload{Factor: trait.String(), Parts: parts}, err
}

// SecretUpload wraps a password, a code or a liveness ticket.
func SecretUpload(factor factor.Set, text string) protocol.Upload {
	return protocol.Upload{Factor: factor.String(), Parts: [][]byte{[]byte(text)}}
}

// Submit signs a statement over a new challenge, and sends it with its samples.
func (c *Client) Submit(ctx context.Context, statement protocol.Statement, uploads []protocol.Upload, reply any) error {
	body, err := c.Prepare(ctx, statement, uploads)
	if err != nil {
		return err
	}
	return c.Send(ctx, body, reply)
}

// Prepare is the first half of Submit. It returns the pieces of the body.
func (c *Client) Prepare(ctx context.Context, statement protocol.Statement, uploads []protocol.Upload) ([][]byte, error) {
	challenge, err := c.challenge(ctx)
	if err != nil {
		return nil, err
	}
	if len(challenge.SealKey) == 0 {
		return nil, c.notSignInAddress(http.StatusOK)
	}
	if protocol.Fingerprint(challenge.SealKey) != c.Fingerprint {
		return nil, fmt.Errorf("the key of %s is not the one in your invite, so nothing was sent: "+
			"someone may be in between, or the gateway was set up anew and you need a new invite", c.Origin)
	}
	statement.Gateway = c.Origin
	return protocol.Encode(c.Key, challenge, statement, uploads)
}

// challenge tries again when the connection is closed, which a flooded gateway does to some of those it does not know yet.
func (c *Client) challenge(ctx context.Context) (challenge protocol.Challenge, err error) {
	for try := 1; ; try++ {
		err = c.Post(ctx, protocol.ChallengePath, struct{}{}, &challenge)
		if try == challengeTries || !hungUp(err) {
			return challenge, err
		}
		select {
		case <-time.After(rand.N(challengePause)):
		case <-ctx.Done():
			return challenge, err
		}
	}
}

// Send is the second half of Submit.
func (c *Client) Send(ctx context.Context, body [][]byte, reply any) error {
	return c.do(ctx, http.MethodPost, protocol.SubmitPath, "application/octet-stream", body, reply)
}

// Post calls one of the API's JSON endpoints.
func (c *Client) Post(ctx context.Context, path string, request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return c.do(ctx, http.MethodPost, path, "application/json", [][]byte{body}, reply)
}

// Account describes the token's user.
func (c *Client) Account(ctx context.Context) (account protocol.Account, err error) {
	err = c.do(ctx, http.MethodGet, protocol.AccountPath, "", nil, &account)
	return account, err
}

func (c *Client) do(ctx context.Context, method, path, contentType string, body [][]byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.Origin+path, nil)
	if err != nil {
		return err
	}
	if body != nil {
		readers := make([]io.Reader, len(body))
		for i, piece := range body {
			readers[i] = bytes.NewReader(piece)
			request.ContentLength += int64(len(piece))
		}
		request.Body = io.NopCloser(io.MultiReader(readers...))
		request.Header.Set("Content-Type", contentType)
	}
	if c.Token != "" {
		request.Header.Set(protocol.TokenHeader, c.Token)
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return ExplainTransport(c.Origin, err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return ExplainTransport(c.Origin, err)
	}
	if response.StatusCode == http.StatusOK {
		if json.Unmarshal(answer, reply) == nil {
			return nil
		}
	} else if refusal := new(protocol.Error); json.Unmarshal(answer, refusal) == nil && refusal.Message != "" {
		needsNoSession := path == protocol.ChallengePath || path == protocol.TerminalStartPath
		if refusal.Code == noRoute || (needsNoSession && response.StatusCode == http.StatusUnauthorized) {
			return c.notSignInAddress(response.StatusCode)
		}
		refusal.Message = Printable(refusal.Message)
		return refusal
	}
	if response.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("%s answered %d: the gateway may be down", c.Origin, response.StatusCode)
	}
	return c.notSignInAddress(response.StatusCode)
}

func (c *Client) notSignInAddress(status int) error {
	return fmt.Errorf("%s answered %d, and not as a Sallyport sign-in address does: "+
		"give the address that invite links start with, not a service's", c.Origin, status)
}

// Printable keeps a server's text from sending commands to a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Refused reports whether err is the gateway's refusal with this code.
func Refused(err error, code protocol.Code) bool {
	refusal, ok := errors.AsType[*protocol.Error](err)
	return ok && refusal.Code == code
}
