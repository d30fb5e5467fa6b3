package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// sallyport builds the product as it ships, once, and returns the binary's path.
func (s *session) sallyport(ctx context.Context) (string, error) {
	if s.binary == "" {
		path := filepath.Join(s.dir, "sallyport")
		build := exec.CommandContext(ctx, "go", "build", "-o", path, "github.com/sallyport-gateway/sallyport/cmd/sallyport")
		if _, err := runCommand(build); err != nil {
			return "", err
		}
		s.binary = path
	}
	return s.binary, nil
}

// runCommand runs a command to its end and returns the CPU time that it and its children took.
func runCommand(cmd *exec.Cmd) (time.Duration, error) {
	var stderr bytes.Buffer
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, stderr.Bytes())
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}

// cpuDuring returns the CPU time that the running processes pids spend while work runs.
func cpuDuring(work func() error, pids ...int) (time.Duration, error) {
	before, err := cpuTime(pids)
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := cpuTime(pids)
	return after - before, err
}

// repeat returns a turn that calls work in this process until the turn's time is up. work returns the units that it did.
func (s *session) repeat(work func() (int, error)) func(context.Context) (sample, error) {
	return func(ctx context.Context) (got sample, err error) {
		got.cpu, err = cpuDuring(func() error {
			for end := time.Now().Add(s.turn); time.Now().Before(end) && ctx.Err() == nil; {
				units, err := work()
				if err != nil {
					return err
				}
				got.units += float64(units)
			}
			return ctx.Err()
		}, os.Getpid())
		return got, err
	}
}
