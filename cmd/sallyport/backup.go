package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sallyport-gateway/sallyport/gateway/backup"
	"github.com/sallyport-gateway/sallyport/gateway/manage"
)

func passphraseFlag(cmd *cobra.Command, isNew bool) func() (string, error) {
	path := cmd.Flags().String("passphrase-file", "", "a `file` whose first line is the passphrase (default: ask, or read standard input)")
	return func() (string, error) {
		if *path == "" {
			return newPerson(cmd).secret("Passphrase", isNew)
		}
		file, err := os.Open(*path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
		if !lines.Scan() && errors.Is(lines.Err(), bufio.ErrTooLong) {
			return "", fmt.Errorf("the first line of %s is longer than %d KiB, which is no passphrase", *path, bufio.MaxScanTokenSize>>10)
		}
		return lines.Text(), lines.Err()
	}
}

func newBackupCommand() *cobra.Command {
	var passphrase func() (string, error)
	cmd := adminCommand("backup FILE", "Save the whole site and its master key under a passphrase, while it serves", cobra.ExactArgs(1),
		func(cmd *cobra.Command, actor manage.Actor, args []string) error {
			secret, err := passphrase()
			if err != nil {
				return err
			}
			return backup.Save(cmd.Context(), actor, args[0], secret)
		})
	configFlag(cmd)
	passphrase = passphraseFlag(cmd, true)
	return cmd
}

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill a new state folder or an empty PostgreSQL database from a backup or a snapshot",
		Args:  cobra.ExactArgs(1),
	}
	path, passphrase := configFlag(cmd), passphraseFlag(cmd, false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := loadSiteConfig(*path)
		if err != nil {
			return err
		}
		return backup.Restore(cmd.Context(), cfg, args[0], passphrase)
	}
	return cmd
}

func newMasterKeyCommand() *cobra.Command {
	return adminGroup("master-key", "Manage the key that seals the database",
		adminCommand("rotate", "Replace the master key, while the gateway serves, and print the new one's ID", cobra.NoArgs,
			func(cmd *cobra.Command, actor manage.Actor, _ []string) error {
				if actor.Config.DatabaseURL != "" && actor.Config.MasterKey == "" {
					cmd.PrintErrf("Afterwards copy %s to the other gateways: until then they cannot check sign-ins.\n", actor.Config.MasterKeyFile)
				}
				return printResult(cmd)(actor.RotateMasterKey(cmd.Context()))
			}))
}
