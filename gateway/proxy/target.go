package proxy

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxDecodings is how many layers of percent-encoding are looked through. A path with more is unsettled.
const maxDecodings = 3

// Target is a request's path and query, exactly as the client wrote them.
//
// Servers disagree on what a path means: they decode once or twice, fold case, take "\" for "/", drop ";params"
// and resolve "..". So a Target holds the two extreme readings. What holds for both holds for all between.
type Target struct {
	Path  string
	Query string // with its "?", or empty

	strict    string // Path, with escapes in upper case
	lenient   string // with every such liberty taken
	unsettled bool   // it can climb with "..", or the order of the liberties matters
}

// ErrBadTarget means that a request's target is not a path.
var ErrBadTarget = errors.New("the request's target is not a valid path")

// ParseTarget reads a request target in origin form, such as "/a/b?c".
func ParseTarget(target string) (Target, error) {
	if target == "" || target[0] != '/' {
		return Target{}, ErrBadTarget
	}
	end, plain := len(target), true
	for i := 1; i < len(target); i++ {
		switch c := target[i]; {
		case c <= ' ' || c == 0x7f:
			return Target{}, ErrBadTarget
		case i > end:
		case c == '?':
			end = i
		case c == '%' || c == '\\' || c == ';' || c == '#' || c >= utf8.RuneSelf:
			plain = false
		case c == '/' && (target[i-1] == '/' || target[i-1] == '.'):
			plain = false
		}
	}
	t := Target{Path: target[:end], Query: target[end:], strict: target[:end]}
	if plain && target[end-1] != '.' {
		t.lenient = strings.ToLower(t.Path)
		return t, nil
	}
	t.strict = percentEscape.ReplaceAllStringFunc(t.Path, strings.ToUpper)
	t.lenient, t.unsettled = readLeniently(t.Path)
	return t, nil
}

var (
	percentEscape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)
	unicodeEscape = regexp.MustCompile(`%[uU][0-9a-fA-F]{4}`)
)

func readLeniently(path string) (reading string, unsettled bool) {
	var out strings.Builder
	for written := range strings.SplitSeq(path, "/") {
		decoded, ok := decodeFully(written)
		parts := strings.Split(strings.ReplaceAll(decoded, `\`, "/"), "/")
		unsettled = unsettled || !ok
		for _, part := range parts {
			if cut := strings.IndexFunc(part, endsSegment); cut >= 0 {
				// Cutting before decoding would swallow the slashes that decoding reveals.
				unsettled = unsettled || len(parts) > 1 || unicode.IsControl(rune(part[cut]))
				part = part[:cut]
			}
			// Windows ignores final dots and spaces.
			name := strings.TrimSpace(strings.TrimRight(part, ". "))
			if name == "" {
				unsettled = unsettled || strings.Count(part, ".") > 1
				continue
			}
			out.WriteString("/" + strings.ToLower(strings.ToUpper(name)))
		}
	}
	return out.String() + "/", unsettled
}

func endsSegment(r rune) bool { return r == ';' || r == '?' || r == '#' || r < ' ' }

// decodeFully undoes every layer of escapes and of look-alike characters, and reports whether it knows the result.
func decodeFully(segment string) (string, bool) {
	for range maxDecodings + 1 {
		decoded := norm.NFKC.String(unescape(segment))
		if decoded == segment {
			return segment, utf8.ValidString(segment) && !unicodeEscape.MatchString(segment)
		}
		segment = decoded
	}
	return segment, false
}

// unescape decodes the well-formed escapes and keeps the rest, where [url.PathUnescape] would give up.
func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) {
			if decoded, err := hex.AppendDecode(out, []byte(s[i+1:i+3])); err == nil {
				out, i = decoded, i+2
				continue
			}
		}
		out = append(out, s[i])
	}
	return string(out)
}

// escapePath spells a path from the config as a browser would send it.
func escapePath(path string) string {
	var out strings.Builder
	for _, c := range []byte(path) {
		if c <= ' ' || c >= 0x7f || strings.IndexByte("\"<>`{}", c) >= 0 {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}
