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

// crowd fills a database directly, since a transaction for each row would take hours.
func crowd(db *sql.DB) {
	now := time.Now().UnixMilli()
	const address = `'10.' || (i / 65536) || '.' || (i / 256 % 256) || '.' || (i % 256)`
	evidence := fmt.Sprintf("'%0300d'", 0)
	for _, table := range []struct {
		name   string
		rows   int
		values string
	}{
		{"users", 100_000, `'user' || i, 'Person ' || i, 'user' || i || '@app.test', 'staff', '', '', 1`},
		{"devices", 100_000, `'d' || i, 'user' || i, 'laptop', '', 1, 0`},
		{"sessions", 100_000, fmt.Sprintf(`'s' || i, 'user' || i, 'd' || i, 'face', %s, 1, 1, %d, %d, 0`, address, now, now+1e8)},
		{"bans", 1_000_000, fmt.Sprintf(`%s || '/32', 0, 'Path hunting', %s, 1, %d - i, %d`, address, evidence, now, now+1e8)},
		{"alerts", 100_000, fmt.Sprintf(`'a' || i, %s || '/32', 'probe', 'path-hunting', 'banned', 0.99, %s, %d - i * 800, %[3]d - i * 800`, address, evidence, now)},
		{"audit", 1_000_000, fmt.Sprintf(`i, %d, 'signed-in', 'user' || (i / 10), 'user' || (i / 10), %s, 'face, iris'`, now, address)},
	} {
		must(db.Exec(fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) INSERT INTO %s SELECT %s FROM n`,
			table.rows, table.name, table.values)))
	}
}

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
		crowd(db)
		run(b, r)
	})
	b.Run("postgres", func(b *testing.B) {
		url := storetest.PostgresURL(b)
		r := start(b, configText(b, database(url), `mode = "off"`))
		db := must(sql.Open("pgx", url))
		defer db.Close()
		crowd(db)
		must(db.Exec(`VACUUM ANALYZE`)) // as autovacuum would have by then
		run(b, r)
	})
}
