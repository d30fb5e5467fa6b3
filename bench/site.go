package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sallyport-gateway/sallyport/gateway/certs"
	"github.com/sallyport-gateway/sallyport/gateway/config"
	"github.com/sallyport-gateway/sallyport/gateway/manage"
	"github.com/sallyport-gateway/sallyport/gateway/site"
	"github.com/sallyport-gateway/sallyport/gateway/store/storetest"
)

const (
	siteHost   = "app.localhost"
	siteConfig = `
sign_in_url = "https://localhost:%[1]s"
listener "public" {
  address = "127.0.0.1:%[1]s"
  tls     = "local"
}
listener "plain" { address = "127.0.0.1:%[6]s" }
admin { address = "127.0.0.1:%[2]s" }
ids {
  mode    = %[3]q
  capture = %[4]q
}
route "app" {
  host         = "app.localhost"
  upstream     = "http://%[5]s"
  public_paths = ["/large", "/page/10000"]
}
`
	extraRoute = `route "r%[1]d" {
  host     = "r%[1]d.localhost"
  upstream = "http://%[2]s"
}
`
)

var siteMemory = flag.String("memory", "", "the gateway's GOMEMLIMIT, such as 128MiB")

var sitePostgres = flag.String("postgres", "", "the `URL` of a PostgreSQL server, on which scale, flood and soak make and drop their databases (default: SQLite)")

// siteLab is a site with default limits, served by the real binary over TLS. Its clients each have an address in
// 127.0.0.0/8, so that the first door tells them apart.
type siteLab struct {
	rounds          int
	upstream        string
	stopUpstream    func()
	binary, dir     string
	mode            string // of the first door
	port, adminPort string
	plainPort       string
	databaseURL     string // empty for SQLite
	drops           []func() error
	admin           manage.Actor
	trust           *tls.Config
	server          *exec.Cmd // nil while it is stopped
}

func (s *session) newSiteLab(ctx context.Context, mode string, routes int) (lab *siteLab, err error) {
	lab = &siteLab{mode: mode, rounds: s.rounds}
	lab.binary, err = s.sallyport(ctx)
	if err != nil {
		return nil, err
	}
	lab.dir, err = os.MkdirTemp(s.dir, "site")
	if err != nil {
		return nil, err
	}
	lab.upstream, lab.stopUpstream, err = startUpstream()
	if err != nil {
		return nil, err
	}
	if err := lab.open(ctx, routes); err != nil {
		lab.close()
		return nil, err
	}
	return lab, nil
}

func (lab *siteLab) open(ctx context.Context, routes int) (err error) {
	if err := choosePorts(&lab.port, &lab.plainPort, &lab.adminPort); err != nil {
		return err
	}
	lab.databaseURL, err = lab.newDatabase()
	if err != nil {
		return err
	}
	if err := lab.writeConfig(routes); err != nil {
		return err
	}
	cfg, err := config.Load(lab.path("config.hcl"))
	if err != nil {
		return err
	}
	lab.admin = manage.Actor{Config: cfg, Name: "shell:bench"}
	lab.admin.Site, err = site.Open(ctx, cfg)
	if err != nil {
		return err
	}
	ca, err := certs.OpenLocalCA(ctx, lab.admin.Site.Vault, time.Now)
	if err != nil {
		return err
	}
	lab.trust = &tls.Config{RootCAs: x509.NewCertPool()}
	lab.trust.RootCAs.AppendCertsFromPEM(ca.RootPEM())
	return os.WriteFile(lab.path("ca.pem"), ca.RootPEM(), 0o600)
}

func (lab *siteLab) path(name string) string { return filepath.Join(lab.dir, name) }

// newDatabase returns the URL of an empty database, which close drops, or nothing for SQLite.
func (lab *siteLab) newDatabase() (string, error) {
	if *sitePostgres == "" {
		return "", nil
	}
	address, drop, err := storetest.NewDatabase(*sitePostgres)
	if err == nil {
		lab.drops = append(lab.drops, drop)
	}
	return address, err
}

func (lab *siteLab) writeConfig(routes int) error {
	return os.WriteFile(lab.path("config.hcl"), lab.configText(routes, lab.databaseURL), 0o600)
}

func (lab *siteLab) configText(routes int, databaseURL string) []byte {
	text := fmt.Appendf(nil, siteConfig, lab.port, lab.adminPort, lab.mode, *proxyCapture, lab.upstream, lab.plainPort)
	for i := 1; i < routes; i++ {
		text = fmt.Appendf(text, extraRoute, i, lab.upstream)
	}
	if databaseURL != "" {
		text = fmt.Appendf(text, "database_url = %q\n", databaseURL)
	}
	return text
}

// command is the binary, run in the site's folder, which is also its home.
func (lab *siteLab) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, lab.binary, args...)
	cmd.Dir = lab.dir
	cmd.Env = []string{"HOME=" + lab.dir, "GOMEMLIMIT=" + *siteMemory}
	return cmd
}

// serve returns when the gateway tells its service manager, here played by the lab, that it is ready.
func (lab *siteLab) serve(ctx context.Context) error {
	notices, err := net.ListenPacket("unixgram", lab.path("notify"))
	if err != nil {
		return err
	}
	defer os.Remove(lab.path("notify"))
	defer notices.Close()
	log, err := os.Create(lab.path("gateway.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := lab.command(ctx, "serve")
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+lab.path("notify"))
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	lab.server = cmd
	_ = notices.SetReadDeadline(time.Now().Add(2 * time.Minute))
	if _, _, err := notices.ReadFrom(make([]byte, 64)); err != nil {
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("the gateway did not start: %w\n%s", err, said)
	}
	return nil
}

func (lab *siteLab) stop() error {
	server := lab.server
	lab.server = nil
	if server == nil {
		return nil
	}
	return errors.Join(server.Process.Signal(syscall.SIGTERM), server.Wait())
}

func (lab *siteLab) close() {
	_ = lab.stop()
	lab.stopUpstream()
	if lab.admin.Site != nil {
		_ = lab.admin.Site.Close()
	}
	for _, drop := range lab.drops {
		if err := drop(); err != nil {
			fmt.Fprintln(os.Stderr, "bench: a database is left:", err)
		}
	}
}

// loopback is address n of 127.block.0.0/16.
func loopback(block byte, n int) netip.Addr {
	return netip.AddrFrom4([4]byte{127, block, byte(n / 250), byte(1 + n%250)})
}

func (lab *siteLab) dial(ctx context.Context, from netip.Addr) (net.Conn, error) {
	return dialFrom(ctx, from, lab.port)
}

func dialFrom(ctx context.Context, from netip.Addr, port string) (net.Conn, error) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: from.AsSlice()}}
	return dialer.DialContext(ctx, "tcp", "127.0.0.1:"+port)
}

func (lab *siteLab) client(from netip.Addr, http2 bool) *http.Client {
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig: lab.trust.Clone(), ForceAttemptHTTP2: http2,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return lab.dial(ctx, from) },
	}}
}

func (lab *siteLab) signInURL() string { return "https://localhost:" + lab.port }

// metrics returns the gateway's metrics, each summed over its labels.
func (lab *siteLab) metrics(ctx context.Context) (map[string]float64, error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:"+lab.adminPort+"/metrics", nil)
	request.Close = true
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	values := map[string]float64{}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		line := lines.Text()
		if value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64); err == nil && line[0] != '#' {
			values[line[:strings.IndexAny(line, "{ ")]] += value
		}
	}
	return values, lines.Err()
}
