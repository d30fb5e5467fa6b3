package admin_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/internal/store"
	"github.com/sallyport-gateway/sallyport/internal/store/storetest"
)

// BenchmarkConsole times the console's requests, through a gateway, on a very large site.
// A search for "nothing" is the worst case: it reads the whole list.
func BenchmarkConsole(b *testing.B) {
	run := func(b *testing.B, r *rig) {
		for _, path := range []string{
			"overview", "overview?span=month", "users", "users?after=user9990", "users?search=nothing", "user?name=user77",
			"bans", "bans?after=" + fmt.Sprint(time.Now().UnixMilli()-900_000) + "+x", "bans?search=10.9.8.7", "bans?search=10.9.", "bans?manual=1", "bans?search=nothing",
			"sessions", "sessions?after=user9990+x", "sessions?search=nothing", "alerts", "alerts?search=nothing",
			"audit", "audit?user=user77", "audit?search=nothing",
		} {
			b.Run(path, func(b *testing.B) {
				for b.Loop() {
					r.api(path, "").expect(200)
				}
			})
		}
	}
	b.Run("sqlite", func(b *testing.B) {
		r := start(b, configText(b, "", `mode = "off"`))
		db := must(sql.Open("sqlite", filepath.Join(r.Config().StateDir, store.FileName)+"?_pragma=cache_size(-200000)"))
		defer db.Close()
		if err := storetest.Crowd(db); err != nil {
			b.Fatal(err)
		}
		run(b, r)
	})
	b.Run("postgres", func(b *testing.B) {
		url := storetest.PostgresURL(b)
		r := start(b, configText(b, database(url), `mode = "off"`))
		db := must(sql.Open("pgx", url))
		defer db.Close()
		if err := storetest.Crowd(db); err != nil {
			b.Fatal(err)
		}
		must(db.Exec(`VACUUM ANALYZE`)) // as autovacuum would have by then
		run(b, r)
	})
}
