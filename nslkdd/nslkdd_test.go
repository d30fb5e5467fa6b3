package nslkdd

import (
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sallyport-gateway/sallyport/internal/testenv"
)

const (
	row1 = "2,tcp,http,SF,1234,5120,0,0,0,1,0,1,0,0,0,0,0,0,0,0,0,0,7,9,0.00,0.00,0.14,0.00,1.00,0.00,0.22,40,255,1.00,0.00,0.03,0.05,0.00,0.00,0.00,0.00,normal,21\n"
	row2 = "0,tcp,Z39_50,S0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,201,11,1.00,1.00,0.00,0.00,0.05,0.07,0.00,255,11,0.04,0.06,0.00,0.00,1.00,1.00,0.00,0.00,neptune,0\n"
	rows = row1 + row2
)

var header = strings.Join(featureNames[:], ",") + ",label,difficulty\n"

func rewrite(t *testing.T, in io.Reader) string {
	t.Helper()
	records, err := ReadAll(in)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	writer := NewWriter(&out)
	for i := range records {
		if err := writer.Write(&records[i]); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func eachLine(text string, change func([]string) []string) (out string) {
	for line := range strings.Lines(text) {
		out += strings.Join(change(strings.Split(strings.TrimSpace(line), ",")), ",") + "\n"
	}
	return out
}

func compress(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func TestValues(t *testing.T) {
	records, err := ReadAll(strings.NewReader(rows))
	if err != nil {
		t.Fatal(err)
	}
	r := records[0]
	class, _ := records[1].Class()
	if r.Values[SrcBytes] != 1234 || r.Values[RerrorRate] != 0.14 || r.Values[DstHostSrvCount] != 255 ||
		r.Symbol(Service) != "http" || r.Difficulty != 21 || r.HeaderOnly || class != DoS {
		t.Errorf("read %+v and class %s", r, class)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	replace := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	for name, text := range map[string]string{
		"clean":            rows,
		"gzip":             compress(rows),
		"crlf and bom":     "\ufeff" + replace(rows, "\n", "\r\n"),
		"cr":               replace(rows, "\n", "\r"),
		"utf-16":           "\xff\xfe" + strings.Join(strings.Split(rows, ""), "\x00") + "\x00",
		"no last newline":  strings.TrimSpace(rows),
		"upper case":       strings.ToUpper(header + rows),
		"title and blanks": "Our test, May\n\n" + header + row1 + ",,,\n# note\n" + row2 + "\n",
		"joined files":     header + row1 + header + row2,
		"decimal commas":   replace(header+rows, ",", ";", ".", ","),
		"tabs":             replace(rows, ",", "\t"),
		"spaces":           replace(rows, ",", "  "),
		"padding":          replace(rows, ",", " , ", "\n", ",,\n"),
		"quotes":           eachLine(header+rows, func(c []string) []string { return []string{`"` + strings.Join(c, `","`) + `"`} }),
		"reversed columns": eachLine(header+rows, func(c []string) []string { slices.Reverse(c); return c }),
		"pandas index":     "," + header + "0," + row1 + "1," + replace(row2, ",201,", ",201.0,"),
		"kdd'99 labels":    replace(rows, "normal", "normal."),
		"arff":             "% note\n@RELATION x\n@attribute '" + replace(header, ",", "' real\n@attribute '", "\n", "' real\n") + "@data\n" + rows,
	} {
		t.Run(name, func(t *testing.T) {
			for _, in := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
				if got := rewrite(t, in); got != rows {
					t.Errorf("read as\n%s", got)
				}
			}
		})
	}
}

func TestOptionalColumns(t *testing.T) {
	marked := eachLine(rows, func(c []string) []string {
		return slices.Concat(c[:Hot], slices.Repeat([]string{"?"}, 13), c[Count:Features])
	})
	unlabelled := eachLine(rows, func(c []string) []string { return c[:41] })
	unrated := eachLine(rows, func(c []string) []string { return c[:42] })
	dropped := eachLine(header+rows, func(c []string) []string { return slices.Concat(c[:Hot], c[Count:Features]) })
	for text, want := range map[string]string{marked: marked, unlabelled: unlabelled, unrated: unrated, dropped: marked, "": "", header: ""} {
		if got := rewrite(t, strings.NewReader(text)); got != want {
			t.Errorf("read\n%s as\n%s", text, got)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	change := func(from, to string) string { return row2 + strings.Replace(row1, from, to, 1) }
	zipped := compress(strings.Repeat(rows, 50))
	for want, text := range map[string]string{
		`line 2: service is "quic"`:                change("http", "quic"),
		`src_bytes is "1.000", which is ambiguous`: change("1234", "1.000"),
		`src_bytes is "0.5", which is not a whole`: change("1234", "0.5"),
		`src_bytes is "-1"`:                        change("1234", "-1"),
		`src_bytes is "NaN"`:                       change("1234", "NaN"),
		`rerror_rate is "1.40", which is not`:      change("0.14", "1.40"),
		"give all 13 content features":             change(",1,0,1,", ",?,0,1,"),
		"line 2: 42 columns":                       change(",21\n", "\n"),
		"line 1: 6 columns":                        "0,tcp,http,SF,1,2\n" + rows,
		"line 1: neither a header":                 strings.Replace(rows, "tcp", "6", 1),
		"no dst_bytes column":                      strings.Replace(header, "dst_bytes", "bytes", 1) + rows,
		"names count twice":                        strings.Replace(header, "label", "count", 1) + rows,
		"no NSL-KDD row":                           "hello\n",
		"longer than 64 KiB":                       strings.Repeat("x", 100_000),
		"unexpected EOF":                           zipped[:len(zipped)-12],
	} {
		if _, err := ReadAll(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
}

func TestTheDataSetIsWrittenBackUnchanged(t *testing.T) {
	file, err := os.Open(testenv.Data(t, "nslkdd", "KDDTest-21.txt.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	var original bytes.Buffer
	if got := rewrite(t, io.TeeReader(unzipped, &original)); got != strings.ReplaceAll(original.String(), "\r", "") {
		t.Error("the text differs")
	}
	text, _ := ReadAll(&original)
	arff, err := ReadFile(testenv.Data(t, "nslkdd", "KDDTest-21.arff.gz"))
	if err != nil || len(arff) != 11850 {
		t.Fatalf("%d ARFF rows, %v", len(arff), err)
	}
	for i := range text {
		class, known := text[i].Class()
		if arff[i].Values != text[i].Values || !known || (class == Normal) != (arff[i].Label == "normal") {
			t.Fatalf("row %d is %+v in ARFF and %+v in text", i, arff[i], text[i])
		}
	}
}

// FuzzReader also zips each input itself, since a changed gzip file seldom gets past its checksum.
func FuzzReader(f *testing.F) {
	var attributes string
	for _, name := range featureNames {
		attributes += "@attribute '" + name + "' real\n"
	}
	for _, text := range []string{
		header + rows, compress(rows), "A title\n# a note\n" + strings.NewReplacer(",", ";", ".", ",", "\n", "\r").Replace(rows),
		"@relation kdd\n" + attributes + "@data\n" + eachLine(row1, func(c []string) []string { return c[:Features] }),
		strings.NewReplacer(",", "\"\t\"", "\n", "\"\r\n").Replace(`"` + row1), strings.ReplaceAll(row2, ",", " "),
		"\xff\xfe" + strings.Join(strings.Split(row1, ""), "\x00") + "\x00",
		eachLine(row1, func(c []string) []string {
			return slices.Concat(c[:Hot], slices.Repeat([]string{"?"}, 13), c[Count:])
		}),
	} {
		if records, err := ReadAll(strings.NewReader(text)); len(records) == 0 {
			f.Fatalf("the seed %q has no rows: %v", text, err)
		}
		f.Add(text)
	}
	zipper, _ := gzip.NewWriterLevel(nil, gzip.HuffmanOnly)
	f.Fuzz(func(t *testing.T, text string) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		records, _ := ReadAll(strings.NewReader(text))
		runtime.ReadMemStats(&after)
		if !strings.HasPrefix(text, "\x1f\x8b") {
			if used := after.TotalAlloc - before.TotalAlloc; used > uint64(2<<20+2000*len(text)) {
				t.Fatalf("%d bytes allocated for a file of %d", used, len(text))
			}
			var packed bytes.Buffer
			zipper.Reset(&packed)
			_, _ = io.WriteString(zipper, text)
			zipper.Close()
			if again, _ := ReadAll(&packed); !slices.Equal(again, records) {
				t.Fatalf("read %v, and zipped %v", records, again)
			}
		}
		for _, r := range records {
			if encoded := r.Encode(nil); !(slices.Min(encoded) >= 0 && slices.Max(encoded) <= 1) {
				t.Fatalf("%+v is encoded as %v", r, encoded)
			}
			r.Label = ""
			line := string(r.Append(nil))
			if again := rewrite(t, strings.NewReader(line)); again != line {
				t.Fatalf("wrote %q, then %q", line, again)
			}
		}
	})
}

func TestEncode(t *testing.T) {
	records, err := ReadAll(strings.NewReader(row1))
	if err != nil {
		t.Fatal(err)
	}
	r, names := records[0], Inputs()
	full := r.Encode(nil)
	for name, want := range map[string][Steps]float32{
		"service=http": {1, 0, 0, 0}, "service=ftp": {}, "rerror_rate": {0, 0.14, 0, 0},
		"log src_bytes 7/16 to 1e+07": {1, 0, 0, 0}, "log src_bytes 9/16 to 1e+07": {},
		"log dst_host_srv_count 2/2 to 255": {0, 0, 1, 0}, "log logged_in 1/1 to 2": {0, 0, 0, 0.63093},
	} {
		for step := range Steps {
			if got := full[step*len(names)+slices.Index(names, name)]; !(math.Abs(float64(got-want[step])) < 1e-5) {
				t.Errorf("%s is %g in step %d, want %g", name, got, step, want[step])
			}
		}
	}
	r.HeaderOnly, r.Label, r.Difficulty = true, "smurf", 3
	if !slices.Equal(r.Encode(nil), full[:HeaderSteps*len(names)]) {
		t.Error("a header-only row is not the full row less its last step")
	}
}
