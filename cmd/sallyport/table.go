package main

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/sallyport-gateway/sallyport/gateway/client"
)

// rowsPerBlock is how many rows are aligned together, so that a long list is not held in memory.
const rowsPerBlock = 10_000

// table prints aligned columns. Flush reports any error in writing.
type table struct {
	columns *tabwriter.Writer
	out     *bufio.Writer
	rows    int
}

func newTable(cmd *cobra.Command) *table {
	out := bufio.NewWriter(cmd.OutOrStdout())
	return &table{columns: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), out: out}
}

func (t *table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = cmp.Or(client.Printable(cell), "-")
	}
	_, _ = io.WriteString(t.columns, strings.Join(cells, "\t")+"\n")
	if t.rows++; t.rows%rowsPerBlock == 0 {
		_ = t.columns.Flush()
	}
}

func (t *table) Flush() error { return errors.Join(t.columns.Flush(), t.out.Flush()) }

// printList prints items as JSON, or as a table under a header.
func printList[T any](cmd *cobra.Command, asJSON bool, items []T, header string, cells func(T) []string) error {
	if asJSON {
		return printJSON(cmd, items)
	}
	t := newTable(cmd)
	t.row(strings.Fields(header)...)
	for _, item := range items {
		t.row(cells(item)...)
	}
	return t.Flush()
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Local().Format(time.RFC3339)
}
