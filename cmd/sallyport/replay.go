package main

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sallyport-gateway/sallyport/ids"
	"github.com/sallyport-gateway/sallyport/ids/capture"
	"github.com/sallyport-gateway/sallyport/ids/replay"
)

// replayOutput is a flag that names a file to write.
type replayOutput struct {
	flag, usage string
	writer      *io.Writer
	path        string
}

func newReplayCommand() *cobra.Command {
	var (
		input     replay.Input
		out       replay.Outputs
		hosts     []string
		modelPath string
	)
	outputs := []*replayOutput{
		{flag: "eve", writer: &out.EVE, usage: "write alerts and flows to `FILE` in Suricata's EVE format"},
		{flag: "conn", writer: &out.Conn, usage: "write flows to `FILE` as Zeek's conn.log, in JSON"},
		{flag: "kdd", writer: &out.KDD, usage: "write flows to `FILE` as NSL-KDD rows"},
		{flag: "report", writer: &out.Report, usage: "write a self-contained HTML page to `FILE`"},
		{flag: "extract", writer: &out.Extract, usage: "save the packets behind the alerts to `FILE` as pcap"},
	}
	cmd := &cobra.Command{
		Use:   "replay CAPTURE...",
		Short: "Look for attacks in saved captures",
		Long: `Look for scans, floods and slow attacks in saved captures.

A capture is a pcap or pcapng file, plain or gzipped, a folder of them, or "-" for standard input.
Several are merged by packet time. An output named "-" goes to standard output, and the summary then
goes to standard error. The exit status is 1 if a file could not be read in full, and does not
depend on alerts.`,
		Example: `  sallyport replay monday.pcap --report monday.html
  sallyport replay /var/log/captures --host 203.0.113.0/24 --from "2026-03-01 12:00" --eve -`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	for _, o := range outputs {
		flags.StringVar(&o.path, o.flag, "", o.usage)
	}
	flags.Var(&input.Filter.From, "from", "skip packets before this time (UTC by default), or this long after the first packet")
	flags.Var(&input.Filter.To, "to", "skip packets from this time on")
	flags.StringSliceVar(&hosts, "host", nil, "keep only packets to or from this `ADDRESS` or network; may be repeated")
	flags.StringVar(&modelPath, "model", "", "judge with the model in `FILE`, as made by ids learn")
	asJSON := jsonFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		if input.Filter.Hosts, err = parseHosts(hosts); err != nil {
			return err
		}
		if err := input.Filter.Check(); err != nil {
			return usageError{err}
		}
		var model *ids.Model
		if modelPath != "" {
			if model, err = ids.LoadModel(modelPath); err != nil {
				return err
			}
		}
		// The tables are bounded; this keeps the collector from doubling them.
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(190 << 20)
		}
		bar := newByteBar(cmd.ErrOrStderr())
		input.Paths, input.Stdin, input.Twice = paths, cmd.InOrStdin(), flags.Changed("extract")
		input.Progress = func(n int) { _ = bar.Add(n) }
		captures, err := replay.Open(input)
		if err != nil {
			return err
		}
		defer captures.Close()
		if err := checkOutputs(outputs, captures.Files()); err != nil {
			return err
		}
		closeOutputs, err := createOutputs(cmd, outputs)
		if err != nil {
			return err
		}
		bar.ChangeMax64(captures.Size())
		summary, err := captures.Run(cmd.Context(), model, out)
		_ = bar.Finish()
		if err = errors.Join(err, closeOutputs()); err != nil {
			return err
		}
		return printReplay(cmd, summary, *asJSON)
	}
	return cmd
}

func printReplay(cmd *cobra.Command, summary *replay.Summary, asJSON bool) (err error) {
	if asJSON {
		err = printJSON(cmd, summary)
	} else {
		err = summary.WriteText(cmd.OutOrStdout())
	}
	for _, problem := range summary.Problems {
		cmd.PrintErrln("sallyport:", problem)
	}
	switch {
	case err != nil || summary.Complete():
		return err
	case summary.Interrupted:
		return errors.New("interrupted; the rest of the input was not read")
	}
	return errReported
}

func parseHosts(texts []string) (hosts []netip.Prefix, err error) {
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(text)
		if addr, notAddr := netip.ParseAddr(text); notAddr == nil {
			prefix = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
		} else if err != nil {
			return nil, usagef("--host: %q is not an address, or a network such as 192.0.2.0/24", text)
		}
		hosts = append(hosts, prefix)
	}
	return hosts, nil
}

// checkOutputs refuses to lose a capture, or to mix two formats in one file.
func checkOutputs(outputs []*replayOutput, inputs []string) error {
	taken := map[string]string{}
	for _, o := range outputs {
		if o.path == "" {
			continue
		}
		place, _ := filepath.Abs(o.path)
		if other, ok := taken[place]; ok && o.path != os.DevNull {
			return usagef("--%s and --%s both name %s", other, o.flag, o.path)
		}
		taken[place] = o.flag
		existing, err := os.Stat(o.path)
		if o.path == "-" || err != nil {
			continue
		}
		for _, path := range inputs {
			info, err := os.Stat(path)
			if path == "-" {
				info, err = os.Stdin.Stat()
			}
			if err == nil && info.Mode().IsRegular() && os.SameFile(existing, info) {
				return usagef("--%s would overwrite %s, which is one of the captures to read", o.flag, o.path)
			}
		}
		if o.flag != "extract" && capture.IsCapture(o.path) {
			return usagef("--%s would overwrite the capture %s; give it a file name of its own", o.flag, o.path)
		}
	}
	return nil
}

func createOutputs(cmd *cobra.Command, outputs []*replayOutput) (closeAll func() error, err error) {
	var files []*os.File
	closeAll = func() (err error) {
		for _, file := range files {
			err = errors.Join(err, file.Close())
		}
		return err
	}
	for _, o := range outputs {
		switch o.path {
		case "":
		case "-":
			*o.writer = cmd.OutOrStdout()
			cmd.SetOut(cmd.ErrOrStderr())
		default:
			file, err := os.Create(o.path)
			if err != nil {
				return nil, errors.Join(fmt.Errorf("--%s: %w", o.flag, err), closeAll())
			}
			*o.writer, files = file, append(files, file)
		}
	}
	return closeAll, nil
}

// newByteBar returns a progress bar that shows only on a terminal.
func newByteBar(w io.Writer) *progressbar.ProgressBar {
	file, ok := w.(*os.File)
	return progressbar.NewOptions64(-1,
		progressbar.OptionSetWriter(w), progressbar.OptionSetVisibility(ok && term.IsTerminal(int(file.Fd()))),
		progressbar.OptionSetDescription("reading"), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0),
	)
}
