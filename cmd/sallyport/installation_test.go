package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/client"
	"github.com/sallyport-gateway/sallyport/gateway/config"
	"github.com/sallyport-gateway/sallyport/gateway/gatewaytest"
	"github.com/sallyport-gateway/sallyport/gateway/site"
)

// installation is a folder with a config, in which tests run the real program. TestMain puts that on PATH.
type installation struct {
	t    *testing.T
	dir  string
	port string
	// home stands in for the client's config folder.
	home string
	http *http.Client
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newInstallation(t *testing.T, require, extra string) *installation {
	httpClient, err := client.NewHTTPClient("")
	must(t, err)
	i := &installation{t: t, port: gatewaytest.FreePort(), home: t.TempDir(), http: httpClient}
	t.Cleanup(i.http.CloseIdleConnections)
	i.moveTo(t.TempDir(), require, extra)
	return i
}

// moveTo writes the config into another folder, as on another machine behind the same name.
func (i *installation) moveTo(dir, require, extra string) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Remote-User")) }))
	i.t.Cleanup(service.Close)
	i.dir = dir
	must(i.t, os.WriteFile(filepath.Join(dir, "config.hcl"), fmt.Appendf(nil, `
state_dir   = "state"
sign_in_url = "http://localhost:%s"
listener "public" {
  address = "127.0.0.1:%[1]s"
  tls     = "off"
}
route "app" {
  host     = "app.localhost"
  upstream = %q
  require  = [%s]
}
admin {
  address = "off"
}
%s
`, i.port, service.URL, require, extra), 0o600))
}

func (i *installation) signInURL() string { return "http://localhost:" + i.port }

func (i *installation) command(args ...string) *exec.Cmd {
	cmd := exec.Command("sallyport", args...)
	cmd.Dir = i.dir
	cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+i.home, "HOME="+i.home, "AppData="+i.home, "BROWSER=true")
	return cmd
}

// run returns a command's output, or its errors if the exit code wanted is not 0.
func (i *installation) run(wantCode int, stdin string, args ...string) string {
	i.t.Helper()
	var stdout, stderr strings.Builder
	cmd := i.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantCode {
		i.t.Fatalf("sallyport %s: %v, want exit %d\n%s%s", strings.Join(args, " "), err, wantCode, &stdout, &stderr)
	}
	if wantCode != 0 {
		return stderr.String()
	}
	return strings.TrimSpace(stdout.String())
}

func (i *installation) refuses(cause, stdin string, args ...string) {
	i.t.Helper()
	if message := i.run(1, stdin, args...); !strings.Contains(message, cause) {
		i.t.Errorf("sallyport %s said %q, not %q", args[0], message, cause)
	}
}

// serve starts the gateway, and returns what kills it without warning.
func (i *installation) serve() (kill func()) {
	i.t.Helper()
	var log bytes.Buffer
	cmd := i.command("serve")
	cmd.Stderr = &log
	must(i.t, cmd.Start())
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		i.http.CloseIdleConnections()
	})
	i.t.Cleanup(kill)
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if status, _ := i.visit(""); status == http.StatusUnauthorized {
			return kill
		}
	}
	kill()
	i.t.Fatalf("the gateway did not start:\n%s", &log)
	return nil
}

// visit asks for the service, which answers with the user's name. The status is 0 if the gateway is down.
func (i *installation) visit(token string) (status int, body string) {
	request, err := http.NewRequest(http.MethodGet, fmt.Sprintf("http://app.localhost:%s/", i.port), nil)
	must(i.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := i.http.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// await waits for the gateway to answer a token with a status, since it hears of another process's change a moment later.
func (i *installation) await(token string, want int) {
	i.t.Helper()
	var status int
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		status, _ = i.visit(token)
		if status == want {
			return
		}
	}
	i.t.Fatalf("the service answers %d, want %d", status, want)
}

// newInstallationWithSite also opens the site, so that a test can store what no command makes.
func newInstallationWithSite(t *testing.T, databaseURL string) (*installation, *site.Site) {
	database := ""
	if databaseURL != "" {
		database = fmt.Sprintf("database_url = %q", databaseURL)
	}
	i := newInstallation(t, allTraits, database)
	cfg, err := config.Load(filepath.Join(i.dir, "config.hcl"))
	must(t, err)
	s, err := site.Open(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return i, s
}

// shows runs a command, and expects its output to match.
func (i *installation) shows(pattern string, args ...string) {
	if out := i.run(0, "", args...); !regexp.MustCompile(pattern).MatchString(out) {
		i.t.Errorf("%v printed:\n%s", args, out)
	}
}
