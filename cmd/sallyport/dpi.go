package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sallyport-gateway/sallyport/features/imaging"
)

// resolution is a flag's value in dots per inch, or 0 if the flag was not given.
type resolution int

func dpiFlag(cmd *cobra.Command) *resolution {
	dpi := new(resolution)
	cmd.Flags().Var(dpi, "dpi", "the fingerprint scanner's resolution (default: the file's, or else 500)")
	return dpi
}

func (r *resolution) String() string { return strconv.Itoa(int(*r)) }
func (r *resolution) Type() string   { return "int" }

func (r *resolution) Set(text string) error {
	dpi, err := strconv.Atoi(text)
	if err != nil || dpi < imaging.MinDPI || dpi > imaging.MaxDPI {
		return fmt.Errorf("it must be a whole number from %d to %d", imaging.MinDPI, imaging.MaxDPI)
	}
	*r = resolution(dpi)
	return nil
}
