package train

import (
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/sallyport-gateway/sallyport/ids"
)

func TestLabelsAsPeopleSaveThem(t *testing.T) {
	want := Labels{
		{Source: netip.MustParsePrefix("10.0.0.0/8"), Class: "normal"},
		{Source: netip.MustParsePrefix("10.1.2.3/32"), Class: "probe", Kind: ids.TCPScan},
		{Source: netip.MustParsePrefix("2001:db8::/64"), Class: "dos"},
	}
	for name, text := range map[string]string{
		"tabs":        "source\tclass\n10.0.0.0/8\tnormal\n10.1.2.3\ttcp-scan\n2001:db8::1\tdos\n",
		"no header":   "10.0.0.0/8   normal\n# the scanner\n10.1.2.3 tcp-scan\n2001:db8::1 dos",
		"spreadsheet": "\ufeffOur labels;;\r\n;;\r\nNote;Class ;Source\r\n\"a;b\";Benign;10.9.0.0/8\r\n;;\r\n;TCP scan;::ffff:10.1.2.3\r\n;DoS; 2001:db8::/96\r\n",
		"joined":      "ip,label\r10.0.0.0/8,normal\r10.1.2.3,tcp_scan\rip,label\r10.1.2.3,tcp-scan\r2001:db8::1,dos\r",
	} {
		got, err := parseLabels(strings.NewReader(text))
		for i := range got {
			got[i].Line = 0
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
	if want.Of(netip.MustParseAddr("10.1.2.3"), false).Kind != ids.TCPScan || want.Of(netip.MustParseAddr("10.1.2.4"), false).Hostile() {
		t.Error("the narrowest label does not win")
	}
}

func TestALabelForOneCaptureOutweighsOneForAll(t *testing.T) {
	labels := must(parseLabels(strings.NewReader("source,class,capture\n10.0.0.1,normal,\n10.0.0.1,dos,a.pcap\nmany,dos,a.pcap\nmany,normal,\n")))
	for file, want := range map[string]bool{"site/a.pcap": true, "A.pcap.gz": true, "b.pcap": false} {
		for _, crowd := range []bool{false, true} {
			if got := labels.For(file).Of(netip.MustParseAddr("10.0.0.1"), crowd); got.Hostile() != want {
				t.Errorf("%s: %+v", file, got)
			}
		}
	}
}

func TestBadLabelsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "found no header",
		"title\nsource,class\n10.0.0,dos\n": `line 3: the source "10.0.0"`,
		"source,class\n":                    "no labels",
		"10.0.0.1,evil\n":                   `line 1: the class "evil"`,
		"10.0.0.1,dos\n10.0.0.2,\n":         `line 2: the class ""`,
		"10.0.0.1,dos\n10.0.0.1,normal\n":   "normal here but dos on line 1",
		"10.0.0,dos\n10.0.0.2,dos\n":        `line 1: the source "10.0.0"`,
		strings.Repeat("#\n", 1<<20):        "larger than 1 MB",
	} {
		if _, err := parseLabels(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzLabels(f *testing.F) {
	f.Add("capture\tsource\tclass\twhat\na.pcap\tmany\tdos\t\"x\"\n")
	f.Add("x\n::1;normal\n")
	f.Fuzz(func(t *testing.T, text string) {
		labels, _ := parseLabels(strings.NewReader(text))
		for _, l := range labels {
			if l.Class == "" || l.Kind != "" && l.Kind.Class() != l.Class || l.Source != l.Source.Masked() {
				t.Errorf("%+v", l)
			}
		}
	})
}
