package gateway_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sallyport-gateway/sallyport/gateway"
)

func TestHundredReloadsLoseNothing(t *testing.T) {
	upstreams := []string{service(t), service(t)}
	text := func(i int) string {
		return plain + route("app", upstreams[i%2], "") + route(fmt.Sprint("added", i), upstreams[0], "") +
			"log {\naccess_log = \"access.log\"\nlevel = \"warn\"\n}"
	}
	r := start(t, text(0))
	token := r.bearer()
	socket := r.socket("http://app.test/socket", token)

	var stop atomic.Bool
	var served atomic.Int64
	var clients sync.WaitGroup
	for _, client := range []*rig{r, r, r.overHTTP2(), r.overHTTP2()} {
		clients.Go(func() {
			for ; !stop.Load(); served.Add(1) {
				read(must(client.client.Post("http://app.test/public/", "", strings.NewReader("body")))).expect(t, http.StatusOK, "Target")
			}
		})
	}
	for i := 1; i <= 100; i++ {
		check(r.reload(text(i)))
		r.get(fmt.Sprintf("http://added%d.test/", i), token).expect(t, http.StatusOK, "alice")
	}
	stop.Store(true)
	clients.Wait()
	if !echoes(socket) {
		t.Error("the WebSocket was closed")
	}
	check(r.Stop())
	log := must(os.ReadFile(filepath.Join(filepath.Dir(r.Config().Path), "access.log")))
	if lines := int64(strings.Count(string(log), "\n")); lines != served.Load()+101 {
		t.Errorf("%d lines for %d requests", lines, served.Load()+101)
	}
	t.Log(served.Load(), "requests during the reloads")
}

func TestFailedReloadChangesNothing(t *testing.T) {
	app := route("app", service(t), "")
	r := start(t, plain+app)
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	spare := "127.0.0.1:" + freePort()
	extra := fmt.Sprintf("listener \"extra\" { address = %q }\n", spare)
	for text, want := range map[string]string{
		`state_dir = "elsewhere"`: "state_dir needs a restart",
		extra + fmt.Sprintf(`listener "taken" { address = %q }`, taken.Addr()): `listener "taken"`,
		extra + `log { access_log = "." }`:                                     "directory",
		route("new", "https://127.0.0.1:1", `upstream_ca_file = "absent.pem"`): "absent.pem",
	} {
		if err := r.reload(plain + text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
		r.get("http://app.test/public/").expect(t, http.StatusOK, "Target")
	}

	check(r.reload(plain + app + extra))
	raw(t, spare, "app.test", "/public/").expect(t, http.StatusOK, "Target")
	check(r.reload(plain + app))
	eventually(t, "the removed listener to close", func() bool {
		conn, err := net.Dial("tcp", spare)
		return err != nil || conn.Close() != nil
	})
}

func TestDrain(t *testing.T) {
	r := start(t, plain+route("app", service(t), "")+`limits { shutdown_grace = "2s" }`)
	socket, events := r.socket("http://app.test/public/socket"), r.open("http://app.test/public/events")
	slow := r.open("http://app.test/public/slow")
	check(r.Stop())
	read(slow).expect(t, http.StatusOK, "Target")
	awaitEnd(t, "the WebSocket", socket)
	awaitEnd(t, "the event stream", events.Body)
	if r.Ready() == nil || r.Connections().Open != 0 {
		t.Errorf("after the drain: %+v", r.Connections())
	}
}

func TestRunReloadsOnHangUp(t *testing.T) {
	dir, address, upstream := t.TempDir(), "127.0.0.1:"+freePort(), service(t)
	path, log := filepath.Join(dir, "config.hcl"), filepath.Join(dir, "log", "gateway.log")
	base := quiet + fmt.Sprintf("sign_in_url = \"http://localhost\"\nlistener \"main\" { address = %q }\nlog { file = %q }\n", address, log)
	logs := func(text string) func() bool {
		return func() bool {
			all, _ := os.ReadFile(log)
			return strings.Contains(string(all), text)
		}
	}
	check(os.WriteFile(path, []byte(base), 0o600))
	ctx, stop := context.WithCancel(t.Context())
	hangUp, done := make(chan os.Signal), make(chan error)
	go func() { done <- gateway.Run(ctx, path, hangUp) }()
	defer func() { stop(); check(<-done) }()
	eventually(t, "the start", logs("ready"))

	check(os.WriteFile(path, []byte(base+route("app", upstream, "")+route("down", "http://127.0.0.1:"+freePort(), "")), 0o600))
	hangUp <- syscall.SIGHUP
	eventually(t, "the reload", logs("reloaded"))

	check(os.WriteFile(path, []byte(base+"rout {}"), 0o600))
	check(os.Rename(log, log+".1"))
	hangUp <- syscall.SIGHUP
	eventually(t, "the mistake in a new log", logs(`did you mean \"route\"`))
	raw(t, address, "app.test", "/public/").expect(t, http.StatusOK, "Target")
	raw(t, address, "down.test", "/public/")
	eventually(t, "a logger from before to write to the new log", logs("upstream is down"))
	if logs("reloaded: routes")() {
		t.Error("the refused reload was logged as done")
	}
}

func TestNothingOutlivesTheGateway(t *testing.T) {
	upstream := service(t)
	r := start(t, plain+route("app", upstream, "health_check { path = \"/\" }")+route("down", "http://127.0.0.1:"+freePort(), "")+echoService(t))
	token := r.bearer()
	r.get("http://app.test/", token)
	r.overHTTP2().get("http://down.test/", token)
	socket, tunnel := r.socket("http://app.test/socket", token), r.tunnel(token)
	check(r.reload(plain + route("app", upstream, "") + echoService(t)))
	check(r.Stop())
	awaitEnd(t, "the WebSocket", socket)
	awaitEnd(t, "the tunnel", tunnel)

	var stacks strings.Builder
	defer func() {
		if t.Failed() {
			t.Log(stacks.String())
		}
	}()
	ours := regexp.MustCompile(`sallyport/(gateway[./]|internal/)`)
	eventually(t, "the gateway's goroutines to end", func() bool {
		stacks.Reset()
		check(pprof.Lookup("goroutine").WriteTo(&stacks, 2))
		return !slices.ContainsFunc(strings.Split(stacks.String(), "\n"), func(line string) bool {
			return !strings.HasPrefix(line, "\t") && ours.MatchString(line)
		})
	})
}
