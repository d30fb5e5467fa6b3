package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

const (
	maxFileBytes = 4 << 20
	maxNesting   = 64
)

// Load reads a config file. If the file's text is at fault, the error is a [Problems] with all that is wrong.
func Load(path string) (*Config, error) {
	text, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no config file %s; name one with -c, or make one with `sallyport init`", path)
	}
	if err != nil {
		return nil, err
	}
	return Parse(text, path)
}

// Parse reads text as if it were the file at path.
func Parse(text []byte, path string) (*Config, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &decoder{dir: filepath.Dir(absolute)}
	d.functions = &hcl.EvalContext{Functions: map[string]function.Function{
		"env":  stringFunction(lookUpEnv),
		"file": stringFunction(d.readSecret),
	}}
	body := d.parse(text, path)
	if len(d.problems) > 0 {
		return nil, d.problems.sorted()
	}
	c := defaults()
	c.Path, c.StateDir, c.MasterKeyFile = absolute, d.resolve("state"), d.resolve("master.key")
	top := d.decode(body, hcl.Range{Filename: path, Start: hcl.InitialPos}, d.topKeys(c))
	d.checkWhole(c, top)
	if len(d.problems) > 0 {
		return nil, d.problems.sorted()
	}
	c.Warnings = d.warnings.sorted()
	return c, nil
}

func (d *decoder) parse(text []byte, path string) *hclsyntax.Body {
	if !utf8.Valid(text) {
		line := 1
		for row := range strings.Lines(string(text)) {
			if !utf8.ValidString(row) {
				break
			}
			line++
		}
		d.report(Problem{path, line, 1, "this is not UTF-8 text; save the file as UTF-8"})
		return nil
	}
	// HCL would take the lines after a comment for more of it.
	if before, _, found := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r"); found {
		d.report(Problem{path, 1 + strings.Count(before, "\n"), 1, "this line ends in a lone carriage return; save the file with LF or CRLF line ends"})
		return nil
	}
	// HCL's parser recurses without a limit of its own.
	tokens, _ := hclsyntax.LexConfig(text, path, hcl.InitialPos)
	if where, found := tooDeep(tokens); found {
		d.report(problemAt(where, "nested more than %d deep", maxNesting))
		return nil
	}
	file, diagnostics := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	d.reportHCL(diagnostics, hcl.Range{Filename: path, Start: hcl.InitialPos})
	return file.Body.(*hclsyntax.Body)
}

// tooDeep finds where brackets, or operators that nest like them, pass the limit.
func tooDeep(tokens hclsyntax.Tokens) (hcl.Range, bool) {
	const outside = -1
	brackets, operators, value := 0, 0, outside // value is the depth at which the present key's value began
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen,
			hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			brackets++
		case hclsyntax.TokenCBrace, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			brackets = max(0, brackets-1)
		case hclsyntax.TokenCBrack: // it may have been an index
			brackets, operators = max(0, brackets-1), operators+1
		case hclsyntax.TokenMinus, hclsyntax.TokenBang, hclsyntax.TokenQuestion, hclsyntax.TokenStar, hclsyntax.TokenPlus,
			hclsyntax.TokenSlash, hclsyntax.TokenPercent, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual,
			hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
			operators++
		case hclsyntax.TokenEqual:
			if value == outside {
				value = brackets
			}
		case hclsyntax.TokenNewline, hclsyntax.TokenComment:
			if brackets <= value && bytes.HasSuffix(token.Bytes, []byte("\n")) {
				operators, value = 0, outside
			}
		}
		if brackets+operators > maxNesting {
			return token.Range, true
		}
	}
	return hcl.Range{}, false
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	return text, err
}

func stringFunction(call func(string) (string, error)) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "name", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			result, err := call(args[0].AsString())
			return cty.StringVal(result), err
		},
	})
}

func lookUpEnv(name string) (string, error) {
	if value := os.Getenv(name); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("the environment variable %s is not set", name)
}

func (d *decoder) readSecret(path string) (string, error) {
	text, err := readFile(d.resolve(path))
	if err != nil {
		return "", err
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if secret == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return secret, nil
}

func (d *decoder) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(d.dir, path)
}
