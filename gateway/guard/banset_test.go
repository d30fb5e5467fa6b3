package guard

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
)

func TestBanSetAgreesWithAList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func() netip.Addr {
		a, b := byte(random.IntN(4)<<6), byte(random.IntN(8))
		if random.IntN(2) == 0 {
			return netip.AddrFrom4([4]byte{a, 0, b, b << 2})
		}
		return netip.AddrFrom16([16]byte{0: a, 7: b, 8: a, 15: byte(random.IntN(4))})
	}
	now := time.Now().UnixMilli()
	for range 50 {
		var set banSet
		list := map[netip.Prefix]ban{}
		for range 8 {
			addr := address()
			prefix, _ := addr.Prefix(random.IntN(addr.BitLen() + 1))
			list[prefix] = ban{[]int64{now - 1, now + 1e9, forever}[random.IntN(3)], random.IntN(2) == 0}
			set.change(func(t *banTable) { t.put(networkOf(prefix), list[prefix]) })
			if back := networkOf(prefix).prefix(); back != prefix {
				t.Fatalf("%v came back as %v", prefix, back)
			}
		}
		for range 100 {
			addr, wantBanned, wantManual := address(), false, false
			for prefix, b := range list {
				if prefix.Contains(addr) && b.expires > now {
					wantBanned, wantManual = true, wantManual || b.manual
				}
			}
			if banned, manual := set.find(netip.AddrFrom16(addr.As16())); banned != wantBanned || manual != wantManual {
				t.Fatalf("%v in %v: got %v, %v", addr, list, banned, manual)
			}
		}
		for _, n := range set.expire(now) {
			if list[n.prefix()].expires > now {
				t.Fatalf("%v expired early", n.prefix())
			}
			delete(list, n.prefix())
		}
		if int(set.size.Load()) != len(list) || len(set.expire(now)) != 0 {
			t.Fatalf("%d bans are left of %v", set.size.Load(), list)
		}
	}
}

// BenchmarkRequest counts a signed-in request's own share, and the judging that happens behind it.
func BenchmarkRequest(b *testing.B) {
	for _, bans := range []int{0, 1000, 1_000_000} {
		b.Run(fmt.Sprint(bans, " bans"), func(b *testing.B) {
			g, err := New(b.Context(), Options{Config: testConfig(nil), Store: openStore(b, b.TempDir()), Log: hclog.NewNullLogger()})
			if err != nil {
				b.Fatal(err)
			}
			defer g.Close()
			g.bans.change(func(t *banTable) {
				for i := range bans {
					addr := netip.AddrFrom4([4]byte{11 + byte(i>>16), byte(i >> 8), byte(i), 0})
					t.put(networkOf(netip.PrefixFrom(addr, 32-i%2*8)), ban{expires: forever})
				}
			})
			r, caller := httptest.NewRequest(http.MethodGet, "/", nil), Caller{Addr: netip.MustParseAddr(bystander), Session: "s"}
			b.ReportAllocs()
			for i := 1; b.Loop(); i++ {
				visit, _ := g.Admit(r, caller)
				if visit.End(Outcome{Status: http.StatusOK}); i%wakeAtNotes == 0 {
					g.judgeNotes()
				}
			}
		})
	}
}
