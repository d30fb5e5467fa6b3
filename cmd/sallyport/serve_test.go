//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/gateway/gatewaytest"
	"github.com/sallyport-gateway/sallyport/internal/testenv"
)

// workstation runs real programs, `sallyport serve` among them, in a folder that is also their home.
type workstation struct {
	*testing.T
	dir, port string
	env       []string
}

func newWorkstation(t *testing.T) *workstation {
	w := &workstation{T: t, dir: t.TempDir()}
	w.port = gatewaytest.FreePort()
	w.env = []string{"HOME=" + w.dir, "PATH=" + os.Getenv("PATH"), "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_NOSYSTEM=1"}
	return w
}

func (w *workstation) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *workstation) write(name, text string) {
	w.ok(os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

func (w *workstation) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(w.Context(), 2*time.Minute)
	w.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.dir, w.env, 10*time.Second // a program built with -race sleeps for a second as it exits
	return cmd
}

// try returns a program's standard output, and an error that quotes its standard error.
func (w *workstation) try(input string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := w.command(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%v: %w: %s", args, err, &stderr)
	}
	return strings.TrimSpace(string(output)), err
}

func (w *workstation) run(input string, args ...string) string {
	w.Helper()
	output, err := w.try(input, args...)
	w.ok(err)
	return output
}

// background starts a program, and returns a function that waits for a line of its output.
func (w *workstation) background(args ...string) (cmd *exec.Cmd, await func(text string) string) {
	cmd = w.command(args...)
	output, writer, err := os.Pipe()
	w.ok(err)
	cmd.Stdout, cmd.Stderr = writer, writer
	w.ok(cmd.Start())
	writer.Close()
	w.Cleanup(func() { _ = cmd.Wait(); output.Close() })
	lines := bufio.NewScanner(output)
	return cmd, func(text string) string {
		w.Helper()
		for lines.Scan() {
			w.Log(lines.Text())
			if strings.Contains(lines.Text(), text) {
				return lines.Text()
			}
		}
		w.Fatalf("%s ended without saying %q", args[0], text)
		return ""
	}
}

// signedIn serves one route over TLS, and enrols and signs in with the real commands.
func (w *workstation) signedIn(host, upstream string) {
	w.write("config.hcl", fmt.Sprintf(`
		sign_in_url = "https://localhost:%s"
		listener "main" {
			address = "127.0.0.1:%[1]s"
			tls     = "local"
		}
		admin { address = "off" }
		ids { capture = "off" }
		route "service" {
			host     = %q
			upstream = %q
			require  = ["password"]
		}`, w.port, host, upstream))
	_, await := w.background("sallyport", "serve")
	await("ready")
	password := rand.Text() + "\n"
	w.run(password+password, "sallyport", "enroll", w.run("", "sallyport", "user", "invite", "alice"), "--ca", "state/local-ca.crt")
	w.run(password, "sallyport", "login", "https://localhost:"+w.port)
}

func TestServeShippedConfigWithSignals(t *testing.T) {
	w := newWorkstation(t)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	defer service.Close()
	shipped, err := os.ReadFile("../../config.hcl")
	w.ok(err)
	text := strings.NewReplacer(":8080", ":"+w.port, "http://127.0.0.1:3000", service.URL, `"auto"`, `"off"`).Replace(string(shipped))
	w.write("config.hcl", text)
	serve, await := w.background("sallyport", "serve")
	await("ready")
	expect := func(path string, want int) {
		t.Helper()
		request, _ := http.NewRequest(http.MethodGet, "http://127.0.0.1:"+w.port+path, nil)
		request.Host = "app.localhost"
		response, err := http.DefaultClient.Do(request)
		w.ok(err)
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%s: %s", path, response.Status)
		}
	}
	expect("/public/", http.StatusOK)
	expect("/docs/", http.StatusUnauthorized)

	w.write("config.hcl", strings.Replace(text, `"/public/"`, `"/docs/"`, 1))
	w.ok(serve.Process.Signal(syscall.SIGHUP))
	await("reloaded")
	expect("/docs/", http.StatusOK)

	w.ok(serve.Process.Signal(syscall.SIGTERM))
	w.ok(serve.Wait())
}

// prepareSSHD makes the empty folder that sshd needs when root runs it. Only its service would have made that.
func (w *workstation) prepareSSHD(sshd string) {
	_, err := w.try("", sshd, "-t", "-f", "sshd_config")
	if err == nil {
		return
	}
	_, dir, missing := strings.Cut(strings.TrimSpace(err.Error()), "Missing privilege separation directory: ")
	if !missing {
		w.Fatal(err)
	}
	w.ok(os.Mkdir(dir, 0o755))
	w.Cleanup(func() { _ = os.Remove(dir) })
}

func TestSSHThroughConnect(t *testing.T) {
	sshd, ssh, keygen := testenv.Program(t, "sshd"), testenv.Program(t, "ssh"), testenv.Program(t, "ssh-keygen")
	w := newWorkstation(t)
	me, err := user.Current()
	w.ok(err)
	for _, key := range []string{"host", "person"} {
		w.run("", keygen, "-q", "-t", "ed25519", "-N", "", "-f", key)
	}
	port := gatewaytest.FreePort()
	w.write("sshd_config", fmt.Sprintf("ListenAddress 127.0.0.1:%s\nHostKey %s/host\nAuthorizedKeysFile %[2]s/person.pub\n"+
		"PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n", port, w.dir))
	w.prepareSSHD(sshd)
	_, await := w.background(sshd, "-D", "-e", "-f", filepath.Join(w.dir, "sshd_config"))
	await("listening")
	w.signedIn("ssh.localhost", "tcp://127.0.0.1:"+port)

	remote := []string{ssh, "-F", "none", "-i", "person", "-l", me.Username, "-o", "BatchMode=yes", "-o", "IdentityAgent=none",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=" + filepath.Join(w.dir, "known_hosts")}
	_, err = w.try("", append(slices.Clone(remote), "-p", port, "127.0.0.1", "true")...)
	testenv.Works(t, "an account that sshd lets in", err)
	proxied := append(slices.Clone(remote), "-o", "ProxyCommand=sallyport connect %h", "ssh.localhost", "cat")
	data := strings.Repeat(rand.Text(), 100_000)
	if w.run(data, proxied...) != data {
		t.Error("the data came back changed")
	}

	_, await = w.background("sallyport", "connect", "ssh.localhost", "--listen", "0")
	_, local, _ := strings.Cut(await("127.0.0.1:"), ":")
	if got := w.run("", append(remote, "-p", local, "127.0.0.1", "echo", "hello")...); got != "hello" {
		t.Errorf("through a local port: %q", got)
	}

	w.run("", "sallyport", "logout")
	if _, err := w.try("", proxied...); err == nil || !strings.Contains(err.Error(), "sallyport login") {
		t.Errorf("after signing out: %v", err)
	}
	w.env = append(w.env, "SALLYPORT_TOKEN="+w.run("", "sallyport", "service", "add", "backup", "--route", "service"))
	if got := w.run("", "sallyport", "connect", "ssh.localhost:"+w.port, "--ca", "state/local-ca.crt"); !strings.HasPrefix(got, "SSH-2.0") {
		t.Errorf("with a machine's token: %q", got)
	}
}

func TestGitCloneAndPush(t *testing.T) {
	git := testenv.Program(t, "git")
	w := newWorkstation(t)
	w.run("", git, "init", "-q", "--bare", "-b", "main", "project.git")
	w.run("", git, "-C", "project.git", "config", "http.receivepack", "true")
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: append([]string{"GIT_PROJECT_ROOT=" + w.dir, "GIT_HTTP_EXPORT_ALL=1"}, w.env...)}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // CGI needs a length, which a large push lacks
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, r)
	}))
	defer service.Close()
	w.signedIn("git.localhost", service.URL)

	url := "https://git.localhost:" + w.port + "/project.git"
	settings := fmt.Sprintf("[user]\nname = test\nemail = test@git.test\n[init]\ndefaultBranch = main\n"+
		"[http]\nsslCAInfo = %s/state/local-ca.crt\ncurloptResolve = git.localhost:%s:127.0.0.1\n", w.dir, w.port)
	w.write(".gitconfig", settings)
	if _, err := w.try("", git, "clone", url, "refused"); err == nil {
		t.Fatal("cloned with no token")
	}

	w.write(".gitconfig", settings+"[credential]\nhelper = !sallyport git-credential\n")
	w.run("", git, "clone", url, "first")
	noise := make([]byte, 3<<20)
	_, _ = rand.Read(noise)
	w.write("first/noise", string(noise))
	w.run("", git, "-C", "first", "add", ".")
	w.run("", git, "-C", "first", "commit", "-m", "Add noise")
	w.run("", git, "-C", "first", "push", "origin", "HEAD:main")

	w.write(".gitconfig", settings)
	token := w.run("", "sallyport", "service", "add", "ci", "--route", "service")
	w.run("", git, "clone", strings.Replace(url, "//", "//ci:"+token+"@", 1), "second")
	if cloned, _ := os.ReadFile(filepath.Join(w.dir, "second", "noise")); !bytes.Equal(cloned, noise) {
		t.Error("the clone differs from what was pushed")
	}
}
