package gateway_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sallyport-gateway/sallyport/gateway"
	"github.com/sallyport-gateway/sallyport/gateway/certs"
	"github.com/sallyport-gateway/sallyport/internal/testenv"
)

// selfSigned writes a certificate for 127.0.0.1 and example.com, and its key.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	pair, dir := server.TLS.Certificates[0], t.TempDir()
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	check(os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600))
	check(os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))}), 0o600))
	return certFile, keyFile
}

func (r *rig) trusting(listener, caFile string) *rig {
	return &rig{r.Gateway, r.t, &http.Client{Transport: r.Transport(r.t, listener, &tls.Config{RootCAs: must(certs.LoadAuthorities(caFile))})}}
}

func TestTLSAndRedirect(t *testing.T) {
	certFile, keyFile := selfSigned(t)
	r := start(t, quiet+route("app", service(t), "")+fmt.Sprintf(`
		sign_in_url = "https://example.com:0"
		listener "local" {
			address = "127.0.0.1:0"
			tls     = "local"
		}
		listener "files" {
			address   = "127.0.0.1:0"
			tls       = "files"
			cert_file = %q
			key_file  = %q
		}
		listener "main" {
			address           = "127.0.0.1:0"
			redirect_to_https = true
		}`, certFile, keyFile))

	local := r.trusting("local", gateway.LocalCAFile(r.Config()))
	if !echoes(local.socket("https://app.test/socket", r.bearer())) {
		t.Error("no WebSocket over TLS")
	}
	if got := local.get("https://app.test/", r.bearer()).expect(t, http.StatusOK, `"X-Forwarded-Proto":["https"]`); got.ProtoMajor != 2 {
		t.Errorf("spoke %s", got.Proto)
	}
	r.trusting("files", certFile).get("https://example.com"+gateway.JWKSPath).expect(t, http.StatusOK, "ES256")

	moved := r.get("http://app.test/public/a%20b?c", r.bearer()).expect(t, http.StatusPermanentRedirect, "")
	if want := fmt.Sprintf("https://app.test:%d/public/a%%20b?c", r.Addr("local").Port); moved.Header.Get("Location") != want {
		t.Errorf("redirected to %s", moved.Header.Get("Location"))
	}
	r.get("http://other.test/").expect(t, http.StatusNotFound, "no_route")
	r.get("http://other.test"+gateway.ReadyPath).expect(t, http.StatusOK, "ok")
}

// TestACME gets a certificate from Pebble by each kind of challenge, with the other's port closed, and sees it renewed.
func TestACME(t *testing.T) {
	pebble, dnsServer, curl := testenv.Program(t, "pebble"), testenv.Program(t, "pebble-challtestsrv"), testenv.Program(t, "curl")
	for _, challenge := range []string{"http-01", "tls-alpn-01"} {
		t.Run(challenge, func(t *testing.T) {
			t.Parallel()
			dir, host := t.TempDir(), challenge+".test"
			dns, directory, management, secure, insecure := freePort(), freePort(), freePort(), freePort(), freePort()
			tlsPort, listeners := secure, ""
			if challenge == "http-01" {
				tlsPort = freePort()
				listeners = fmt.Sprintf("listener \"http\" {\naddress = \"127.0.0.1:%s\"\nredirect_to_https = true\n}\n", insecure)
			}
			certFile, keyFile := selfSigned(t)
			settings := filepath.Join(dir, "pebble.json")
			check(os.WriteFile(settings, fmt.Appendf(nil, `{"pebble": {
				"listenAddress": "127.0.0.1:%s", "managementListenAddress": "127.0.0.1:%s", "certificate": %q, "privateKey": %q,
				"httpPort": %s, "tlsPort": %s, "retryAfter": {"authz": 1, "order": 1}, "profiles": {"default": {"validityPeriod": 12}}
			}}`, directory, management, certFile, keyFile, insecure, tlsPort), 0o600))
			daemon(t, dns, nil, dnsServer, "-dnsserver", "127.0.0.1:"+dns, "-management", "127.0.0.1:"+freePort(),
				"-defaultIPv4", "127.0.0.1", "-defaultIPv6", "", "-http01", "", "-https01", "", "-tlsalpn01", "", "-doh", "")
			daemon(t, directory, []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0"}, pebble, "-config", settings, "-dnsserver", "127.0.0.1:"+dns)

			start(t, quiet+listeners+route(challenge, service(t), "")+fmt.Sprintf(`
				sign_in_url = "https://signin.%s:%s"
				listener "main" {
					address = "127.0.0.1:%[2]s"
					tls     = "acme"
				}
				acme {
					directory      = "https://127.0.0.1:%s/dir"
					ca_file        = %q
					check_interval = "1s"
				}`, host, secure, directory, certFile))

			root := filepath.Join(dir, "root.pem")
			check(exec.Command(curl, "-sSf", "--noproxy", "*", "--cacert", certFile, "-o", root, "https://127.0.0.1:"+management+"/roots/0").Run())
			serials := map[string]bool{}
			for want := 1; want <= 2; want++ {
				eventually(t, fmt.Sprint("certificate ", want), func() bool {
					conn, err := tls.Dial("tcp", "127.0.0.1:"+secure, &tls.Config{ServerName: host, RootCAs: must(certs.LoadAuthorities(root))})
					if err == nil {
						serials[conn.ConnectionState().PeerCertificates[0].SerialNumber.String()] = true
						conn.Close()
					}
					return len(serials) >= want
				})
				got, err := exec.Command(curl, "-sSf", "--noproxy", "*", "--cacert", root, "--resolve", host+":"+secure+":127.0.0.1",
					"https://"+host+":"+secure+"/public/").CombinedOutput()
				if err != nil || !strings.Contains(string(got), "Target") {
					t.Fatalf("curl: %v: %s", err, got)
				}
			}
		})
	}
}
