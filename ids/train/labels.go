package train

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
)

// Label says what one source, or one network of them, was doing.
type Label struct {
	Capture string       // the file that it applies to; empty for all
	Source  netip.Prefix // invalid for "many": a flood from forged addresses
	Class   string       // normal, probe, dos or r2l
	Kind    ids.Kind     // empty if only the class is given
	What    string
	Line    int
}

// Hostile reports whether the label names an attack.
func (l Label) Hostile() bool { return l.Class != "" && l.Class != ids.Ordinary.Class() }

// Labels are the rows of a label file.
type Labels []Label

// For returns the labels that apply to a capture file, whether or not it has been gzipped since.
func (ls Labels) For(file string) Labels {
	return slices.DeleteFunc(slices.Clone(ls), func(l Label) bool {
		return l.Capture != "" && captureKey(l.Capture) != captureKey(filepath.Base(file))
	})
}

func captureKey(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".gz") }

// Of returns the narrowest label that covers an address, or for a crowd the label of many addresses. Of two that are
// as narrow, one that names its capture wins. If there is none, it returns the zero Label, which is not hostile.
func (ls Labels) Of(address netip.Addr, crowd bool) (best Label) {
	for _, l := range ls {
		if crowd && l.Source.IsValid() || !crowd && !l.Source.Contains(address) {
			continue
		}
		if l.Source.Bits() > best.Source.Bits() || l.Source.Bits() == best.Source.Bits() && best.Capture == "" {
			best = l
		}
	}
	return best
}

const maxLabelBytes = 1 << 20

// ReadLabels reads a table with the columns source and class, and perhaps capture and what.
// Tabs, commas, semicolons or spaces may separate them. Without a header, the first two are source and class.
func ReadLabels(name string) (Labels, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	labels, err := parseLabels(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return labels, nil
}

func parseLabels(r io.Reader) (labels Labels, err error) {
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(r, maxLabelBytes+1), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if len(data) > maxLabelBytes {
		return nil, errors.New("it is larger than 1 MB; label whole networks, such as 10.0.0.0/24, to shorten it")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	table, start := findTable(strings.Split(text, "\n"))
	if table == nil {
		return nil, errors.New(`found no header with "source" and "class", and no row that starts with an address and a class`)
	}
	rows := table.reader(strings.SplitAfterN(text, "\n", start+1)[start])
	known := map[Label]Label{}
	for {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && len(labels) == 0:
			return nil, errors.New("it has a header but no labels")
		case errors.Is(err, io.EOF):
			return labels, nil
		case err != nil:
			return nil, err
		}
		line, _ := rows.FieldPos(0)
		if row = tidy(row); strings.Join(row, "") == "" || table.isHeader(row) {
			continue
		}
		label, err := table.parse(row)
		if label.Line = start + line; err != nil {
			return nil, fmt.Errorf("line %d: %w", label.Line, err)
		}
		key := Label{Capture: captureKey(label.Capture), Source: label.Source}
		if earlier, ok := known[key]; !ok {
			known[key], labels = label, append(labels, label)
		} else if earlier.Class != label.Class {
			return nil, fmt.Errorf("line %d: %s is %s here but %s on line %d", label.Line, row[table.source], label.Class, earlier.Class, earlier.Line)
		}
	}
}

var classHeaders = []string{"class", "label", "kind"}

// layout is a table's separator and the places of its columns, -1 for those that it lacks.
type layout struct {
	separator                    rune
	source, class, capture, what int
}

// findTable returns the layout and the line at which the table starts, below any title.
func findTable(lines []string) (*layout, int) {
	for n, line := range lines {
		for _, separator := range "\t,; " {
			l := &layout{separator: separator, source: 0, class: 1, capture: -1, what: 2}
			row, err := l.reader(line).Read()
			if row = tidy(row); err != nil || len(row) < 2 {
				continue
			}
			// Either cell marks a row, so that a mistake in the other is reported and not skipped as a title.
			_, sourceErr := parseSource(row[0])
			if _, _, classErr := parseClass(row[1]); sourceErr == nil || classErr == nil && strings.ContainsAny(row[0], ".:") {
				return l, n
			}
			column := func(names ...string) int {
				return slices.IndexFunc(row, func(cell string) bool { return slices.Contains(names, strings.ToLower(cell)) })
			}
			l.source, l.class = column("source", "address", "ip", "src_ip"), column(classHeaders...)
			l.capture, l.what = column("capture", "file"), column("what")
			if l.source >= 0 && l.class >= 0 && (separator != ' ' || len(row) <= 4) {
				return l, n
			}
		}
	}
	return nil, 0
}

func (l *layout) reader(text string) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.Comment, r.FieldsPerRecord, r.TrimLeadingSpace = l.separator, '#', -1, l.separator != '\t'
	// A stray quote must not swallow the rows after it, so quotes are not lazy.
	return r
}

func tidy(row []string) []string {
	for i := range row {
		row[i] = strings.TrimSpace(row[i])
	}
	return row
}

func cell(row []string, i int) string {
	if i < 0 || i >= len(row) {
		return ""
	}
	return row[i]
}

func (l *layout) isHeader(row []string) bool {
	return slices.Contains(classHeaders, strings.ToLower(cell(row, l.class)))
}

func (l *layout) parse(row []string) (label Label, err error) {
	if label.Source, err = parseSource(cell(row, l.source)); err != nil {
		return label, err
	}
	if name := cell(row, l.capture); name != "" {
		label.Capture = path.Base(strings.ReplaceAll(name, `\`, "/"))
	}
	label.What = cell(row, l.what)
	label.Class, label.Kind, err = parseClass(cell(row, l.class))
	return label, err
}

func parseClass(text string) (string, ids.Kind, error) {
	word := strings.ToLower(strings.NewReplacer(" ", "-", "_", "-").Replace(text))
	if word == "benign" || word == "ordinary" {
		word = ids.Ordinary.Class()
	}
	for _, kind := range ids.Kinds() {
		if word == kind.Class() {
			return word, ids.Ordinary, nil
		} else if word == string(kind) && word != "" {
			return kind.Class(), kind, nil
		}
	}
	return "", ids.Ordinary, fmt.Errorf("the class %q is not normal, probe, dos, r2l, %s", text, strings.Join(ids.ClassNames()[1:], ", "))
}

func parseSource(text string) (netip.Prefix, error) {
	if strings.EqualFold(text, "many") {
		return netip.Prefix{}, nil
	}
	if address, err := netip.ParseAddr(text); err == nil {
		return flow.Source(address), nil
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("the source %q is not an address or a network such as 10.0.0.0/24", text)
	}
	if source := flow.Source(network.Addr()); network.Bits() >= source.Bits() {
		return source, nil
	}
	return network.Masked(), nil
}
