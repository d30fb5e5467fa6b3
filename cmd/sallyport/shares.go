package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sallyport-gateway/sallyport/shares"
)

func newSharesCommand() *cobra.Command {
	return group("shares", "Split images into visual-cryptography shares, and join them", newSplitCommand(), newJoinCommand())
}

func newSplitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "split IMAGE...",
		Short: "Write each image as PNG files that are noise unless all are joined",
		Args:  cobra.MinimumNArgs(1),
	}
	var options shares.SplitOptions
	cmd.Flags().IntVarP(&options.Count, "shares", "n", 2, "how many shares to make of each image")
	cmd.Flags().StringVarP(&options.Dir, "out", "o", "", "the folder for the shares (default: beside the image)")
	dpi := dpiFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Count < 2 || options.Count > shares.MaxShares {
			return usagef("--shares must be from 2 to %d", shares.MaxShares)
		}
		options.DPI = int(*dpi)
		for _, path := range args {
			written, shrunk, err := shares.SplitFile(path, options)
			if err != nil {
				return err
			}
			if shrunk {
				cmd.PrintErrf("%s is scaled to 2 megapixels in its shares; keep the original\n", path)
			}
			for _, name := range written {
				fmt.Fprintln(cmd.OutOrStdout(), name)
			}
		}
		return nil
	}
	return cmd
}

func newJoinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join SHARE...",
		Short: "Rebuild an image from all of its shares, as a PNG file",
		Args:  cobra.MinimumNArgs(1),
	}
	out := cmd.Flags().StringP("out", "o", "", `the file to write, or "-" for stdout (default: NAME.joined.png beside the first share)`)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		img, err := shares.JoinFiles(args)
		if err != nil {
			return err
		}
		switch *out {
		case "-":
			return img.EncodePNG(cmd.OutOrStdout())
		case "":
			*out = shares.JoinedName(args[0])
		}
		if err := shares.SaveImage(*out, img); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), *out)
		return nil
	}
	return cmd
}
