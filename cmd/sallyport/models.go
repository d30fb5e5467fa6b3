package main

import (
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sallyport-gateway/sallyport/features/face/pack"
	"github.com/sallyport-gateway/sallyport/gateway/site"
	"github.com/sallyport-gateway/sallyport/internal/config"
)

func init() { register("", newModelsCommand) }

const getPack = "npm pack " + pack.Name + "@" + pack.Release

func newModelsCommand() *cobra.Command {
	cmd := group("models", "Add the optional face pack, and see whether it is installed")
	path := configFlag(cmd)
	folder := func() (string, error) {
		cfg, err := config.Load(*path)
		if err != nil {
			return "", err
		}
		return site.ModelsDir(cfg), nil
	}
	cmd.AddCommand(newModelsAddCommand(folder), newModelsListCommand(folder))
	return cmd
}

func newModelsAddCommand(folder func() (string, error)) *cobra.Command {
	return &cobra.Command{
		Use:   "add FILE",
		Short: "Install the face pack from its npm tarball",
		Long: "Install the face pack from the file that `" + getPack + "` writes.\n" +
			"The file must match a pinned SHA-256. A running gateway starts to use it by itself, and nobody has to enrol again.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := folder()
			if err != nil {
				return err
			}
			if err := pack.Install(args[0], dir); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "Installed the face pack as", pack.Path(dir))
			return err
		},
	}
}

func newModelsListCommand(folder func() (string, error)) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Show whether the face pack is installed and intact", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := folder()
		if err != nil {
			return err
		}
		status, damage := pack.Inspect(dir)
		if *asJSON {
			err = printJSON(cmd, []pack.Status{status})
		} else {
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintf(table, "NAME\tSTATE\tSOURCE\tLICENCE\n%s\t%s\t%s\t%s\n", status.Name, status.State, status.Source, status.Licence)
			err = table.Flush()
			if !pack.Installed(dir) {
				cmd.PrintErrf("Get it with `%s`, then run `sallyport models add FILE`.\n", getPack)
			}
		}
		return errors.Join(err, damage)
	}
	return cmd
}
