// Package storetest gives tests an empty database of either kind.
package storetest

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver

	"github.com/sallyport-gateway/sallyport/internal/testenv"
)

// PostgresURL makes a database that is dropped when the test ends.
func PostgresURL(tb testing.TB) string {
	tb.Helper()
	server := testenv.Postgres(tb)
	db, err := sql.Open("pgx", server)
	if err != nil {
		tb.Fatal(err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	if _, err := db.Exec(`CREATE DATABASE ` + name); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if _, err := db.Exec(`DROP DATABASE ` + name + ` WITH (FORCE)`); err != nil {
			tb.Error(err)
		}
		db.Close()
	})
	address, err := url.Parse(server)
	if err != nil {
		tb.Fatal(err)
	}
	address.Path = name
	return address.String()
}

// OnBoth runs a test on SQLite, for which the URL is empty, and on PostgreSQL.
func OnBoth(t *testing.T, test func(t *testing.T, databaseURL string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, "") })
	t.Run("postgres", func(t *testing.T) { test(t, PostgresURL(t)) })
}
