package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// A dump is JSON lines: a header, then each table's name and columns followed by its rows, then an end mark.
// It reads the same from either database, so it serves for backups, snapshots and moving between them.
type dumpLine struct {
	Schema  int      `json:"sallyport_schema,omitempty"`
	Table   string   `json:"table,omitempty"`
	Columns []string `json:"columns,omitempty"`
	Row     []cell   `json:"row,omitempty"`
	End     bool     `json:"end,omitempty"`
}

// cell keeps a value's type, which plain JSON would lose. An empty blob is the empty cell.
type cell struct {
	Text    *string  `json:"t,omitempty"`
	Integer *int64   `json:"i,omitempty"`
	Real    *float64 `json:"r,omitempty"`
	Blob    []byte   `json:"b,omitempty"`
}

func (c *cell) Scan(value any) error {
	switch v := value.(type) {
	case string:
		*c = cell{Text: &v}
	case int64:
		*c = cell{Integer: &v}
	case float64:
		*c = cell{Real: &v}
	case []byte:
		*c = cell{Blob: slices.Clone(v)}
	default:
		return fmt.Errorf("cannot dump a value of type %T", value)
	}
	return nil
}

func (c cell) value() any {
	switch {
	case c.Text != nil:
		return *c.Text
	case c.Integer != nil:
		return *c.Integer
	case c.Real != nil:
		return *c.Real
	}
	return blob(c.Blob)
}

// Dump writes the whole state as of one moment, without holding up writers.
// It calls first inside that moment, before it writes anything.
func (s *Store) Dump(ctx context.Context, w io.Writer, first func(Reader) error) error {
	tx, err := s.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return unavailable(err)
	}
	defer func() {
		_ = tx.Rollback()
		_ = s.Purge(ctx) // for those that this read held up; a failure does not spoil the dump
	}()
	r := Reader{ctx: ctx, db: tx, now: s.now()}
	if err := first(r); err != nil {
		return err
	}
	return r.dump(w, migrations)
}

func (r Reader) dump(w io.Writer, steps []migration) error {
	version, err := r.schemaVersion()
	if err != nil {
		return err
	}
	if version > len(steps) {
		return newerVersion("database", version, len(steps))
	}
	out := json.NewEncoder(w)
	if err := out.Encode(dumpLine{Schema: version}); err != nil {
		return err
	}
	for _, table := range steps[version-1].tables {
		if err := r.dumpTable(out, table); err != nil {
			return fmt.Errorf("table %s: %w", table, err)
		}
	}
	return out.Encode(dumpLine{End: true})
}

func (r Reader) dumpTable(out *json.Encoder, table string) error {
	rows, err := r.db.QueryContext(r.ctx, `SELECT * FROM `+table)
	if err != nil {
		return unavailable(err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return unavailable(err)
	}
	if err := out.Encode(dumpLine{Table: table, Columns: columns}); err != nil {
		return err
	}
	cells, into := make([]cell, len(columns)), make([]any, len(columns))
	for i := range cells {
		into[i] = &cells[i]
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if err := out.Encode(dumpLine{Row: cells}); err != nil {
			return err
		}
	}
	return unavailable(rows.Err())
}

// Load fills a database that has never been used from a dump, and migrates it. It calls last just
// before it commits; after any error the database is still unused.
func Load(ctx context.Context, options Options, dump io.Reader, last func(Reader) error) (err error) {
	in := json.NewDecoder(dump)
	var header dumpLine
	if err := in.Decode(&header); err != nil || header.Schema < 1 {
		return errors.Join(errors.New("this is not a Sallyport backup or snapshot"), err)
	}
	if header.Schema > len(migrations) {
		return newerVersion("backup", header.Schema, len(migrations))
	}
	s, err := connect(options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	return s.changeSchema(ctx, func(tx *Tx, version int) error {
		if version != 0 {
			return errors.New("the database already holds a site: restore into a new state folder or an empty PostgreSQL database")
		}
		if err := tx.apply(migrations[:header.Schema], 0); err != nil {
			return err
		}
		if err := tx.exec(`DELETE FROM site`); err != nil {
			return err
		}
		if err := tx.loadTables(in, migrations[header.Schema-1].tables); err != nil {
			return err
		}
		if err := tx.apply(migrations, header.Schema); err != nil {
			return err
		}
		return last(tx.Reader)
	})
}

func (tx *Tx) loadTables(in *json.Decoder, tables []string) error {
	columnList := regexp.MustCompile(`^[a-z_]+(,[a-z_]+)*$`)
	var insert string
	for {
		var line dumpLine
		if err := in.Decode(&line); err != nil {
			return fmt.Errorf("the backup is damaged or cut short: %w", err)
		}
		switch {
		case line.End:
			return nil
		case line.Table != "":
			columns := strings.Join(line.Columns, ",")
			if !slices.Contains(tables, line.Table) || !columnList.MatchString(columns) {
				return fmt.Errorf("the backup is damaged: unknown table %q or its columns", line.Table)
			}
			marks := make([]string, len(line.Columns))
			for i := range marks {
				marks[i] = fmt.Sprint("$", i+1)
			}
			insert = fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, line.Table, columns, strings.Join(marks, ","))
		case insert == "":
			return errors.New("the backup is damaged: a row comes before its table")
		default:
			values := make([]any, len(line.Row))
			for i, c := range line.Row {
				values[i] = c.value()
			}
			if err := tx.exec(insert, values...); err != nil {
				return err
			}
		}
	}
}
