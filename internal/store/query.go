package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"
)

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Reader runs queries for one request or transaction.
type Reader struct {
	ctx context.Context
	db  querier
	now time.Time
}

// Now is the time at which the read or transaction began.
func (r Reader) Now() time.Time { return r.now }

// Tx is a Reader that can also write.
type Tx struct {
	Reader
	announced bool
	sqlTx     *sql.Tx
	sqlite    bool
	// statements has each statement run so far on SQLite, prepared once it is repeated. PostgreSQL's driver keeps its own.
	statements map[string]*sql.Stmt
}

type scanner interface{ Scan(into ...any) error }

type row struct{ *sql.Row }

func (r row) Scan(into ...any) error {
	err := r.Row.Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return unavailable(err)
}

func (r Reader) row(query string, args ...any) row {
	return row{r.db.QueryRowContext(r.ctx, query, args...)}
}

func (r Reader) each(visit func(scanner) error, query string, args ...any) error {
	rows, err := r.db.QueryContext(r.ctx, query, args...)
	if err != nil {
		return unavailable(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return unavailable(rows.Err())
}

// all returns every row of a query; it is empty rather than nil, for JSON's sake.
func all[T any](r Reader, scan func(scanner) (T, error), query string, args ...any) ([]T, error) {
	items := []T{}
	err := r.each(func(s scanner) error {
		item, err := scan(s)
		items = append(items, item)
		return err
	}, query, args...)
	return items, err
}

func scanText(s scanner) (text string, err error) {
	err = s.Scan(&text)
	return text, err
}

func (tx *Tx) run(query string, args []any) (result sql.Result, err error) {
	statement, repeated := tx.statements[query]
	if !repeated || !tx.sqlite {
		tx.statements[query] = nil
		return tx.sqlTx.ExecContext(tx.ctx, query, args...)
	}
	if statement == nil {
		if statement, err = tx.sqlTx.PrepareContext(tx.ctx, query); err != nil { // the transaction closes it
			return nil, err
		}
		tx.statements[query] = statement
	}
	return statement.ExecContext(tx.ctx, args...)
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.run(query, args)
	return unavailable(err)
}

// execOr returns none if the statement changed no row.
func (tx *Tx) execOr(none error, query string, args ...any) error {
	result, err := tx.run(query, args)
	if err != nil {
		return unavailable(err)
	}
	changed, err := result.RowsAffected()
	if err == nil && changed == 0 {
		return none
	}
	return unavailable(err)
}

// millis stores a time as Unix milliseconds, and the zero time as 0.
type millis time.Time

func (m millis) Value() (driver.Value, error) {
	if time.Time(m).IsZero() {
		return int64(0), nil
	}
	return time.Time(m).UnixMilli(), nil
}

func (m *millis) Scan(value any) error {
	var n sql.NullInt64
	if err := n.Scan(value); err != nil {
		return err
	}
	*m = millis(fromMillis(n.Int64))
	return nil
}

func fromMillis(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.UnixMilli(n).UTC()
}

// words stores a list of names, one a line.
type words []string

func (w words) Value() (driver.Value, error) {
	for _, word := range w {
		if word == "" || strings.Contains(word, "\n") {
			return nil, fmt.Errorf("%q is not a name", word)
		}
	}
	return strings.Join(w, "\n"), nil
}

func (w *words) Scan(value any) error {
	var text sql.NullString
	if err := text.Scan(value); err != nil {
		return err
	}
	*w = strings.FieldsFunc(text.String, func(r rune) bool { return r == '\n' })
	return nil
}

// flag stores a bool as 0 or 1, which both databases take.
func flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// blob keeps a nil slice from being stored as NULL.
func blob(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}
