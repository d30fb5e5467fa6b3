package gatewaytest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/internal/testenv"
)

// givenPorts may not be bound yet, so the kernel can offer them again.
var givenPorts sync.Map

// FreePort returns a loopback port that nothing listens on, and never the same one twice.
func FreePort() string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer l.Close()
	port := fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
	if _, given := givenPorts.LoadOrStore(port, true); given {
		return FreePort()
	}
	return port
}

// Background runs a program until the test ends.
func Background(tb testing.TB, env []string, program string, args ...string) {
	tb.Helper()
	output := new(bytes.Buffer)
	cmd := exec.CommandContext(tb.Context(), program, args...)
	cmd.Env = append([]string{"HOME=" + tb.TempDir(), "PATH=" + os.Getenv("PATH")}, env...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = output, output, 5*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = cmd.Wait() // it was told to stop
		if tb.Failed() {
			tb.Logf("%s said:\n%s", program, output)
		}
	})
}

// Daemon runs a program until the test ends, and waits until it listens on a loopback port.
func Daemon(tb testing.TB, port string, env []string, program string, args ...string) {
	tb.Helper()
	Background(tb, env, program, args...)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
			conn.Close()
			return
		}
	}
	tb.Fatalf("%s does not listen on port %s", program, port)
}

// FrontProxies has the file in docs/examples for each proxy that can ask the gateway about its requests.
var FrontProxies = map[string]string{"nginx": "nginx.conf", "caddy": "Caddyfile", "traefik": "traefik.yml"}

// StartBehind runs one of [FrontProxies] and a gateway on their files in the folder of examples, with only the ports changed.
// The proxy has the port of the sign-in URL, and serves app.localhost from the service's URL.
// A program such as "caddy-2.11.1" is another version of that proxy.
func StartBehind(tb testing.TB, program, examples, service, moreConfig string) *Gateway {
	tb.Helper()
	binary, dir, port := testenv.Program(tb, program), tb.TempDir(), FreePort()
	program, _, _ = strings.Cut(program, "-")
	ports := strings.NewReplacer(":8000", ":"+port, ":8080", ":"+FreePort(), "127.0.0.1:3000", strings.TrimPrefix(service, "http://"))
	load := func(name string) string {
		text, err := os.ReadFile(filepath.Join(examples, name))
		if err != nil {
			tb.Fatal(err)
		}
		return ports.Replace(string(text))
	}
	g := Start(tb, moreConfig+load("forward-auth.hcl"))
	text, path := load(FrontProxies[program]), filepath.Join(dir, FrontProxies[program])
	args := map[string][]string{
		"nginx":   {"-p", dir, "-c", path, "-e", "stderr"},
		"caddy":   {"run", "--config", path},
		"traefik": {"--entrypoints.web.address=127.0.0.1:" + port, "--providers.file.filename=" + path, "--global.checknewversion=false"},
	}[program]
	if program == "nginx" {
		for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
			text += fmt.Sprintf("%s_temp_path %[1]s;\n", kind)
		}
		text = "daemon off; master_process off; pid nginx.pid; events {}\nhttp {\naccess_log off;\n" + text + "}"
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	Daemon(tb, port, nil, binary, args...)
	return g
}
