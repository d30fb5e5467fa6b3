package main

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestCompareInterleavesAndTakesMedians(t *testing.T) {
	var order, out strings.Builder
	scripted := func(name string, peer bool, units ...float64) contender {
		return contender{name, peer, func(context.Context) (sample, error) {
			order.WriteString(name)
			next := units[0]
			units = units[1:]
			return sample{units: next, cpu: 2 * time.Second}, nil
		}}
	}
	s := &session{out: &out, rounds: 3}
	if err := s.compare(t.Context(), "Title", "rows", scripted("a", false, 6000, 600, 8000), scripted("b", true, 2000, 200, 100)); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(strings.Fields(out.String()), " "); order.String() != "abbaab" || !strings.Contains(got, "a 3k 300 to 4k 3.00 b 100 50 to 1k 1.00") {
		t.Errorf("turns %s gave\n%s", &order, &out)
	}
	if s.compare(t.Context(), "Title", "rows", scripted("idle", false, 0)) == nil {
		t.Error("a turn that did nothing was accepted")
	}
}
