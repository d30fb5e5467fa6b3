package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	network "github.com/sallyport-gateway/sallyport/bilstm/train"
	"github.com/sallyport-gateway/sallyport/ids/record/train"
	"github.com/sallyport-gateway/sallyport/nslkdd"
)

func newIDSTrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train FILE",
		Short: "Train a model for the first door",
		Long: `Train the record model on labelled NSL-KDD rows, and measure it on a share that it never saw.
With KDDTrain+ and the default flags, the result is the built-in model.`,
	}
	options, trial, flags := train.Defaults(), train.Trial{}, cmd.Flags()
	out := flags.StringP("out", "o", "record.model", "the model file to write")
	flags.Uint64Var(&options.Seed, "seed", options.Seed, "the seed of every random choice")
	flags.IntVar(&options.Epochs, "epochs", options.Epochs, "passes over the data")
	flags.Float64Var(&trial.HoldOut, "hold-out", 0.2, "the share of the rows to keep from training and measure on")
	flags.StringSliceVar(&trial.LeaveOut, "leave-out", nil, "attack types to keep from training, to see whether the model catches them")
	flags.Float64Var(&options.Outliers, "outliers", options.Outliers, "made-up unfamiliar rows for each real one")
	flags.Float64Var(&options.FalsePositives, "false-positives", options.FalsePositives, "the share of normal rows that the default operating point flags")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) != 1:
			return usagef("ids train takes one file of NSL-KDD rows")
		case options.Epochs < 1 || !(options.Outliers >= 0 && options.Outliers <= 10):
			return usagef("--epochs must be at least 1, and --outliers from 0 to 10")
		case !(min(trial.HoldOut, options.FalsePositives) >= 0 && max(trial.HoldOut, options.FalsePositives) < 1):
			return usagef("--hold-out and --false-positives are shares, from 0 to below 1")
		}
		if err := checkModelOutput(*out, args[0]); err != nil {
			return err
		}
		records, err := nslkdd.ReadFile(args[0])
		if err != nil {
			return err
		}
		for i, label := range trial.LeaveOut {
			trial.LeaveOut[i] = strings.ToLower(strings.TrimSpace(label))
		}
		options.Progress = func(e network.Epoch) {
			cmd.PrintErrf("epoch %d of %d: loss %.4f, on validation %.4f\n", e.Number, options.Epochs, e.Loss, e.Validation)
		}
		result, err := train.Run(cmd.Context(), records, trial, options)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		if err := result.Model.Save(*out); err != nil {
			return err
		}
		cmd.PrintErrln("wrote", *out)
		if *asJSON {
			return printJSON(cmd, result)
		}
		return result.Print(cmd.OutOrStdout())
	}
	addLiveTraining(cmd)
	return cmd
}

// checkModelOutput finds, before any training, a path that cannot be written or that would replace the data.
func checkModelOutput(out, data string) error {
	if _, err := os.Stat(filepath.Dir(out)); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	target, err := os.Stat(out)
	if source, sourceErr := os.Stat(data); err == nil && (target.IsDir() || sourceErr == nil && os.SameFile(source, target)) {
		return usagef("--out %s is a folder or the training data", out)
	}
	return nil
}
