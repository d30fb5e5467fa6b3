package replay

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sallyport-gateway/sallyport/ids"
	"github.com/sallyport-gateway/sallyport/internal/text"
)

// maxListedAlerts bounds the summary's memory. Later alerts are still counted, and written to EVE.
const maxListedAlerts = 10_000

const notLookedFor = "Only the pattern of flows and HTTP requests is judged. Exploits, malware and other content are not looked for."

// Summary is what a replay found.
type Summary struct {
	Files   int      `json:"files"`
	Ignored []string `json:"ignored,omitempty"` // empty logs, and other files in the folders
	// Problems name each file that could not be read in full, and why.
	Problems    []string `json:"problems"`
	Interrupted bool     `json:"interrupted,omitempty"`

	Filters []string `json:"filters,omitempty"` // as flags

	Start        time.Time `json:"start,omitzero"`
	End          time.Time `json:"end,omitzero"`
	ClockSetBack int       `json:"clock_set_back,omitempty"` // times that a packet was over 5 s older than one before it

	InputCounts

	Packets        uint64            `json:"packets"` // read
	Skipped        map[string]uint64 `json:"skipped"` // of those, by cause
	Flows          uint64            `json:"flows"`
	FlowsEvicted   uint64            `json:"flows_evicted"`
	SourcesEvicted int               `json:"sources_evicted"`
	Extracted      uint64            `json:"extracted,omitempty"`

	AlertCount    int         `json:"alert_count"`
	AlertsDropped int         `json:"alerts_dropped,omitempty"` // verdicts that came while too many alerts were open
	Alerts        []ids.Alert `json:"alerts"`                   // each as it ended
	NotLookedFor  string      `json:"not_looked_for"`
}

// Complete reports whether everything asked for was read.
func (s *Summary) Complete() bool { return len(s.Problems) == 0 && !s.Interrupted }

type fact struct{ Name, Value string }

func (s *Summary) facts() []fact {
	files := text.Grouped(s.Files) + " read"
	if len(s.Ignored) > 0 {
		files += ", " + text.Grouped(len(s.Ignored)) + " passed over as neither captures nor logs"
	}
	if len(s.Problems) > 0 {
		files += ", " + text.Plural(len(s.Problems), "problem")
	}
	facts := []fact{{"Files", files}}
	if len(s.Filters) > 0 {
		facts = append(facts, fact{"Filters", strings.Join(s.Filters, " ")})
	}
	if !s.Start.IsZero() {
		facts = append(facts, fact{"Time", fmt.Sprintf("%s to %s UTC (%s)",
			s.Start.Format(time.DateTime), s.End.Format(time.DateTime), s.End.Sub(s.Start).Round(time.Millisecond))})
	}
	if s.ClockSetBack > 0 {
		facts = append(facts, fact{"Clock", "went back " + text.Plural(s.ClockSetBack, "time") + ", which can hide attacks; sort the packets, as with reordercap"})
	}

	read, _ := s.inputFacts()
	facts = append(facts, read...)
	facts = append(facts, fact{"Flows", text.Grouped(s.Flows)},
		fact{"Evictions", text.Plural(s.FlowsEvicted, "flow") + ", " + text.Plural(s.SourcesEvicted, "source") + " dropped early from full tables"},
		fact{"Alerts", s.alertsFact()})
	facts = append(facts, s.hiddenFacts()...)
	if s.Extracted > 0 {
		facts = append(facts, fact{"Extracted", text.Plural(s.Extracted, "packet")})
	}
	return facts
}

// alertsFact says how many alerts there were, and what that number leaves out.
func (s *Summary) alertsFact() string {
	_, judged := s.inputFacts()
	alerts := text.Grouped(s.AlertCount)
	switch {
	case !judged:
		alerts = "none, as nothing was judged"
	case !s.Complete():
		alerts += " in what could be read"
	}
	if s.AlertCount > len(s.Alerts) {
		alerts += "; the first " + text.Grouped(len(s.Alerts)) + " are listed, and --eve has them all"
	}
	if s.AlertsDropped > 0 {
		alerts += "; " + text.Plural(s.AlertsDropped, "hostile verdict") + " raised none, as too many alerts were open"
	}
	return alerts
}

func (s *Summary) alertsByTime() []ids.Alert {
	return slices.SortedStableFunc(slices.Values(s.Alerts), func(a, b ids.Alert) int { return a.Start.Compare(b.Start) })
}

// WriteText writes each alert with its reasons, and then the counts.
func (s *Summary) WriteText(w io.Writer) error {
	var b strings.Builder
	for _, a := range s.alertsByTime() {
		a.Flows = a.Flows[max(0, len(a.Flows)-3):]
		fmt.Fprintf(&b, "%s %s\n", a.Start.UTC().Format(time.DateTime), a.Explain())
	}
	for _, f := range s.facts() {
		fmt.Fprintf(&b, "%-10s %s\n", f.Name, f.Value)
	}
	_, err := io.WriteString(w, b.String()+"\n"+notLookedFor+"\n")
	return err
}
