package replay

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
	"github.com/sallyport-gateway/sallyport/ids/output"
)

//go:embed report.html
var reportPage string

// What the page shows at most, so that a browser opens it at once.
const (
	reportAlerts  = 1000
	reportLanes   = 30
	reportSources = 20
	reportFiles   = 5
)

type report struct {
	*Summary
	Title      string
	Facts      []fact
	Shown      []reportAlert
	Lanes      []reportAlert
	Bars       []reportBar
	BarWidth   time.Duration
	Peak       uint64
	Ticks      []reportTick
	Sources    []reportSource
	SourcesLow bool
}

// Positions and sizes are percentages of the timeline.
type reportAlert struct {
	ids.Alert
	Who         string
	Left, Width float64
}

type reportBar struct {
	bar
	At                 string
	Height, AlertedTop float64
}

type reportTick struct {
	Left  float64
	Label string
}

type reportSource struct {
	sourceCounts
	Name   string
	Alerts []reportAlert
}

func writeReport(w io.Writer, files []string, s *Summary, a *activity) error {
	page, err := template.New("report").Funcs(template.FuncMap{
		"count": groupedValue,
		"size":  byteSize,
		"clock": func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.000") },
		"lasting": func(a reportAlert) time.Duration {
			return a.Time.Sub(a.Start).Round(time.Millisecond)
		},
		"probability": func(p float64) string { return fmt.Sprintf("%.4f", min(p, 0.9999)) },
	}).Parse(reportPage)
	if err != nil {
		return err
	}
	r := report{Summary: s, Title: strings.Join(files[:min(len(files), reportFiles)], ", "), Facts: s.facts(), SourcesLow: a.pruned}
	if len(files) > reportFiles {
		r.Title += " and " + grouped(len(files)-reportFiles) + " more"
	}
	position := r.drawTimeline(a)
	bySource := map[netip.Prefix][]reportAlert{}
	for _, alert := range s.Alerts[:min(len(s.Alerts), reportAlerts)] {
		left := position(alert.Start)
		shown := reportAlert{alert, output.SourceName(&alert), left, position(alert.Time) - left}
		r.Shown = append(r.Shown, shown)
		if !slices.ContainsFunc(bySource[alert.Source], func(other reportAlert) bool { return other.Kind == alert.Kind }) {
			bySource[alert.Source] = append(bySource[alert.Source], shown)
		}
	}
	r.Lanes = r.Shown[:min(len(r.Shown), reportLanes)]
	busiest := a.busiest()
	for _, c := range busiest[:min(len(busiest), reportSources)] {
		r.Sources = append(r.Sources, reportSource{c, output.SourceName(&ids.Alert{Source: c.Source}), bySource[c.Source]})
	}
	return page.Execute(w, r)
}

// drawTimeline returns the function that places a time on it.
func (r *report) drawTimeline(a *activity) func(time.Time) float64 {
	r.BarWidth = barWidths[a.width]
	first, count := a.barOf(a.first), a.barOf(a.last)-a.barOf(a.first)+1
	timeOf := func(bar int64) flow.Time { return flow.Time((first + bar) * int64(r.BarWidth)) }
	layout := time.TimeOnly
	switch {
	case r.BarWidth < time.Second:
		layout += ".00"
	case r.BarWidth >= day:
		layout = time.DateOnly
	case r.BarWidth >= 30*time.Minute:
		layout = "Jan 2 15:04"
	}
	for _, b := range a.bars {
		r.Peak = max(r.Peak, b.Flows)
	}
	for i := int64(0); i < count && r.Peak > 0; i++ {
		b, at := a.bars[first+i], timeOf(i).UTC().Format(layout)
		r.Bars = append(r.Bars, reportBar{b, at, percent(b.Flows, r.Peak), percent(b.Alerted, max(1, b.Flows))})
		if i%(count/6+1) == 0 && 10*i < 9*count {
			r.Ticks = append(r.Ticks, reportTick{percent(i, count), at})
		}
	}
	return func(t time.Time) float64 {
		return min(max(percent(flow.At(t)-timeOf(0), timeOf(count)-timeOf(0)), 0), 99.5)
	}
}

func percent[N ~int64 | uint64](n, of N) float64 {
	return float64(int64(1e4*float64(n)/float64(of))) / 100
}

func groupedValue(n any) string {
	switch n := n.(type) {
	case int:
		return grouped(n)
	case int64:
		return grouped(n)
	}
	return grouped(n.(uint64))
}

func byteSize(n uint64) string {
	size, unit := float64(n), "B"
	for _, next := range []string{"kB", "MB", "GB", "TB"} {
		if size < 999.5 {
			break
		}
		size, unit = size/1000, next
	}
	return fmt.Sprintf("%.3g %s", size, unit)
}
