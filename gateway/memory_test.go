package gateway

import (
	"slices"
	"testing"
	"time"
)

type visitorsAccount struct {
	offers   []int64
	borrowed bool
}

func (a *visitorsAccount) LendMemory(spare int64)  { a.offers = append(a.offers, spare) }
func (a *visitorsAccount) HasBorrowedMemory() bool { return a.borrowed }

func TestTheCollectorsLimitRisesForASiteAndNotForItsVisitors(t *testing.T) {
	const ceiling, large = 1 << 30, 600 << 20
	account, start := new(visitorsAccount), time.Now()
	p := pacer{conns: account, ringGrowth: func() int64 { return 0 }, ceiling: ceiling}
	for _, step := range []struct {
		name         string
		second       time.Duration
		borrowed     bool
		needed, want int64
	}{
		{"a small site", 0, false, 50 << 20, memoryGoal},
		{"visitors borrow", 1, true, 300 << 20, memoryGoal},
		{"they need more", 1, true, 380 << 20, 380<<20 + visitorsSlack},
		{"they have taken too much", 2, true, large, visitorsGoal},
		{"they are closed, and not yet collected", 3, false, large, visitorsGoal},
		{"the site itself needs more", 10, false, large, large},
		{"more than the container has", 11, false, 2 * ceiling, ceiling},
	} {
		account.borrowed = step.borrowed
		if got := p.limit(start.Add(step.second*time.Second), step.needed, 1); got != step.want {
			t.Errorf("%s: the limit is %d MiB", step.name, got>>20)
		}
	}
	if len(account.offers) != 1 || account.offers[0] != visitorsGoal-50<<20 {
		t.Errorf("one collection led to the offers %v", account.offers)
	}
}

func TestVisitorsPayForAShortfallOnce(t *testing.T) {
	account := new(visitorsAccount)
	p := pacer{conns: account, ringGrowth: func() int64 { return 0 }, ceiling: 1 << 30}
	for collection, excess := range []int64{20, 20, -5, -6} {
		p.limit(time.Now(), visitorsGoal+excess, int64(collection+1))
	}
	if want := []int64{-20, 5, 6}; !slices.Equal(account.offers, want) {
		t.Errorf("the offers are %v, not %v", account.offers, want)
	}
}

func TestVisitorsLeaveRoomForTheCapturesLargeRing(t *testing.T) {
	const growth, needed = 24 << 20, 400 << 20
	account := &visitorsAccount{borrowed: true}
	p := pacer{conns: account, ringGrowth: func() int64 { return growth }, ceiling: 1 << 30}
	if got := p.limit(time.Now(), needed, 1); got != visitorsGoal-growth || account.offers[0] != got-needed {
		t.Errorf("the limit is %d MiB, and the offers are %v", got>>20, account.offers)
	}
}
