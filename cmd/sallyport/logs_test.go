//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/gateway/gatewaytest"
)

// logRig is a real gateway process whose logs go where a test says.
type logRig struct {
	*workstation
	process   *exec.Cmd
	adminPort string
}

// serveLoggingTo starts a gateway whose one route always fails, so that each request makes a line in every log.
func serveLoggingTo(t *testing.T, output io.Writer, log string) *logRig {
	w := newWorkstation(t)
	r := &logRig{workstation: w, adminPort: gatewaytest.FreePort()}
	w.write("config.hcl", fmt.Sprintf(`
		sign_in_url = "http://localhost:%s"
		listener "main" { address = "127.0.0.1:%[1]s" }
		admin { address = "127.0.0.1:%[2]s" }
		log { access_log = %[3]q }
		ids {
			capture  = "off"
			mode     = "monitor"
			eve_log  = %[3]q
			conn_log = %[3]q
		}
		route "down" {
			host         = "down.localhost"
			upstream     = "unix://%[4]s/absent"
			public_paths = ["/"]
		}`, w.port, r.adminPort, log, w.dir))
	r.process = w.command("sallyport", "serve")
	r.process.Stdout, r.process.Stderr = output, output
	w.ok(r.process.Start())
	r.await("the gateway is ready", func() bool { return r.get(r.adminPort, "/readyz") == "ok\n" })
	return r
}

func (r *logRig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("gave up waiting until " + what)
		}
	}
}

func (r *logRig) get(port, path string) string {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, "http://127.0.0.1:"+port+path, nil)
	r.ok(err)
	request.Host, request.Close = "down.localhost", true
	reply, err := (&http.Client{Timeout: 20 * time.Second}).Do(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}

// keepsServing sends several times the lines that a pipe holds.
func (r *logRig) keepsServing() {
	r.Helper()
	for i := range 400 {
		if body := r.get(r.port, "/"+strings.Repeat("x", 900)); !strings.Contains(body, "upstream_error") {
			r.Fatalf("request %d: %s", i, body)
		}
	}
	r.await("the first door has judged", func() bool { return r.counts("ids_verdicts_total") })
}

func (r *logRig) counts(metric string) bool {
	return regexp.MustCompile("(?m)^sallyport_" + regexp.QuoteMeta(metric) + " [1-9]").MatchString(r.get(r.adminPort, "/metrics"))
}

func (r *logRig) stops() {
	r.Helper()
	r.ok(r.process.Process.Signal(syscall.SIGTERM))
	r.ok(r.process.Wait())
}

func TestLogsThatNobodyReadsStopNothing(t *testing.T) {
	t.Parallel()
	unread, output, err := os.Pipe()
	must(t, err)
	defer unread.Close()
	defer output.Close()
	r := serveLoggingTo(t, output, "-")
	r.keepsServing()
	r.stops()
}

func TestLinesForAClosedPipeAreCounted(t *testing.T) {
	t.Parallel()
	gone, output, err := os.Pipe()
	must(t, err)
	defer output.Close()
	must(t, gone.Close())
	r := serveLoggingTo(t, output, "-")
	r.keepsServing()
	for _, log := range []string{"file", "access_log", "eve_log", "conn_log"} {
		r.await(log+" has dropped lines", func() bool { return r.counts(`log_dropped_lines_total{log="` + log + `"}`) })
	}
	r.stops()
}

func TestANamedPipeMayGetItsReaderLate(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "log")
	must(t, syscall.Mkfifo(pipe, 0o600))
	r := serveLoggingTo(t, nil, pipe)
	r.ok(r.process.Process.Signal(syscall.SIGHUP))
	r.await("a line is dropped", func() bool {
		r.get(r.port, "/early")
		return r.counts(`log_dropped_lines_total{log="access_log"}`)
	})

	reader, err := os.OpenFile(pipe, os.O_RDWR, 0)
	r.ok(err)
	defer reader.Close()
	r.ok(reader.SetDeadline(time.Now().Add(time.Minute)))
	r.get(r.port, "/late")
	lines := bufio.NewScanner(reader)
	for lines.Scan() && !strings.Contains(lines.Text(), `"path":"/late"`) {
	}
	r.ok(lines.Err())
	r.stops()
}
