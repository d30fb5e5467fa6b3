package main

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/biometric/synth/people"
	"github.com/sallyport-gateway/sallyport/client"
	"github.com/sallyport-gateway/sallyport/features/imaging"
	"github.com/sallyport-gateway/sallyport/gateway/store/storetest"
	"github.com/sallyport-gateway/sallyport/internal/totp"
	"github.com/sallyport-gateway/sallyport/protocol"
	"github.com/sallyport-gateway/sallyport/shares"
)

const (
	allTraits    = `"face", "iris", "fingerprint"`
	testPassword = "correct horse battery\n"
)

func imageFlags(t *testing.T, person people.Person, traits string, samples ...int) (flags []string) {
	dir := t.TempDir()
	for _, trait := range strings.Fields(traits) {
		for _, sample := range samples {
			path, err := person.Save(dir, trait, sample)
			must(t, err)
			flags = append(flags, "--"+trait, path)
		}
	}
	return flags
}

func TestEnrolAndSignInWithFiles(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, allTraits, "")
	i.serve()
	enroll := []string{"enroll", i.run(0, "", "user", "invite", "ada")}
	login := []string{"login", i.signInURL()}
	probe := imageFlags(t, 1, "face iris fingerprint", 3)
	i.refuses("no device key", "", append(login, probe...)...)
	i.refuses("also needs images of: iris, fingerprint", "", append(enroll, probe[:2]...)...)
	blank := filepath.Join(i.dir, "blank.png")
	must(t, shares.SaveImage(blank, imaging.New(300, 300, 1)))
	i.refuses("retake face "+blank, "", append(append(enroll, probe...), "--face", blank)...)
	next := i.run(0, "", append(enroll, imageFlags(t, 1, "face iris fingerprint", 0, 1, 2)...)...)
	if !strings.HasSuffix(next, i.signInURL()+" --face FILE --iris FILE --fingerprint FILE") {
		t.Errorf("with no browser set up, this leads nowhere: %s", next)
	}

	i.refuses("refused", "", append(append(login, probe[:4]...), imageFlags(t, 2, "fingerprint", 3)...)...)
	token := i.run(0, "", append(login, probe...)...)
	if _, user := i.visit(token); user != "ada" || i.run(0, "", "token") != token || !strings.Contains(i.run(0, "", "whoami"), "ada") {
		t.Fatalf("the service saw %q, or the token was not kept", user)
	}
	ours, theirs := fmt.Sprintf("protocol=http\nhost=app.localhost:%s\n\n", i.port), "protocol=https\nhost=other.test\n\n"
	if !strings.Contains(i.run(0, ours, "git-credential", "get"), "password="+token) || i.run(0, theirs, "git-credential", "get") != "" {
		t.Error("git should get the token for the gateway's hosts alone")
	}
	i.run(0, "", "logout")
	i.await(token, http.StatusUnauthorized)
	i.refuses("not signed in", "", "token")

	token = i.run(0, "", append(login, probe...)...)
	i.run(0, "", "user", "revoke", "ada")
	i.await(token, http.StatusUnauthorized)
	i.refuses("not enrolled", "", append(login, probe...)...)
	i.run(0, "", append([]string{"enroll", i.run(0, "", "user", "invite", "ada")}, probe...)...)
	i.await(i.run(0, "", append(login, probe...)...), http.StatusOK)
}

// converse runs a command, and answers the first match of a pattern in its prompts.
func (i *installation) converse(pattern string, answer func(match string) string, args ...string) string {
	var stdout strings.Builder
	cmd := i.command(args...)
	cmd.Stdout = &stdout
	stdin, err := cmd.StdinPipe()
	must(i.t, err)
	prompts, err := cmd.StderrPipe()
	must(i.t, err)
	must(i.t, cmd.Start())
	defer func() { _ = cmd.Process.Kill() }()
	for lines := bufio.NewScanner(prompts); lines.Scan(); {
		i.t.Log(lines.Text())
		if match := regexp.MustCompile(pattern).FindStringSubmatch(lines.Text()); match != nil {
			fmt.Fprintln(stdin, answer(match[1]))
		}
	}
	must(i.t, cmd.Wait())
	return strings.TrimSpace(stdout.String())
}

func TestCodesAndSigningInAnotherMachine(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, `"otp"`, "")
	i.serve()
	var secret totp.Secret
	i.converse(`secret=(\w+)`, func(text string) (code string) {
		secret, _ = totp.Parse(text)
		return secret.Code(time.Now())
	}, "enroll", i.run(0, "", "user", "invite", "ada"))
	i.refuses("no one-time code was given", "", "login")
	approver := client.Client{HTTP: i.http, Origin: i.signInURL(), Token: i.run(0, secret.Code(time.Now().Add(30*time.Second)), "login")}

	i.home = t.TempDir()
	token := i.converse(`type the code (\S+)`, func(code string) string {
		must(t, approver.Post(t.Context(), protocol.TerminalAnswerPath, protocol.Terminal{Code: code, Approve: true}, new(struct{})))
		return ""
	}, "login", i.signInURL())
	if _, user := i.visit(token); user != "ada" || token == approver.Token {
		t.Errorf("the second machine's token is for %q", user)
	}
}

// clumsy is someone at a terminal who gets their first code wrong.
type clumsy struct {
	client.Person
	shown []string
}

func (*clumsy) Present() bool { return true }

func (c *clumsy) Code(shown *protocol.OTPSecret) (string, error) {
	secret, err := totp.Parse(shown.Secret)
	c.shown = append(c.shown, shown.Secret)
	if len(c.shown) == 1 {
		return "12345", err
	}
	return secret.Code(time.Now()), err
}

func TestAMistypedCodeKeepsItsSecret(t *testing.T) {
	t.Parallel()
	i, person := newInstallation(t, `"otp"`, ""), new(clumsy)
	i.serve()
	link := i.run(0, "", "user", "invite", "ada")
	i.refuses("Delete the new entry", "12345\n", "enroll", link)
	enrolled, err := client.Home{Dir: t.TempDir()}.Enroll(t.Context(), link, client.Inputs{Person: person})
	if err != nil || enrolled.User != "ada" || len(person.shown) != 2 || person.shown[0] != person.shown[1] {
		t.Errorf("%+v after the secrets %v: %v", enrolled, person.shown, err)
	}
}

func TestLoginAtTheWrongAddress(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, allTraits, "")
	i.serve()
	anyJSON := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	defer anyJSON.Close()
	for _, address := range []string{anyJSON.URL, fmt.Sprint("http://app.localhost:", i.port), fmt.Sprint("http://127.0.0.1:", i.port)} {
		i.refuses("the address that invite links start with", "", "login", address)
	}
	i.refuses("start the address with http://", "", "login", fmt.Sprint("localhost:", i.port))
	i.refuses("no device key of bob", "", "login", i.signInURL(), "--user", "bob")
	i.refuses("not signed in", "", "token")
}

func TestRestoreOnAnEmptyMachine(t *testing.T) {
	t.Parallel()
	storetest.OnBoth(t, func(t *testing.T, databaseURL string) {
		const mix, passphrase = `"face", "password"`, "a long passphrase\n"
		i := newInstallation(t, mix, "")
		kill := i.serve()
		i.run(0, testPassword, append([]string{"enroll", i.run(0, "", "user", "invite", "ada")}, imageFlags(t, 1, "face", 0, 1, 2)...)...)
		i.run(0, "", "master-key", "rotate")
		login := append([]string{"login"}, imageFlags(t, 1, "face", 3)...)
		session, machine := i.run(0, testPassword, login...), i.run(0, "", "service", "add", "ci", "--route", "app")
		backup := filepath.Join(t.TempDir(), "site.backup")
		i.refuses("at least 12", "short\n", "backup", backup)
		i.refuses("is not a backup", passphrase, "backup", "master.key")
		i.run(0, passphrase, "backup", backup)
		i.refuses("already holds a site", passphrase, "restore", backup)
		kill()

		database := ""
		if databaseURL != "" {
			database = fmt.Sprintf("database_url = %q", databaseURL)
		}
		i.moveTo(t.TempDir(), mix, database)
		i.refuses("wrong passphrase", "another passphrase\n", "restore", backup)
		whole, err := os.ReadFile(backup)
		must(t, err)
		must(t, os.WriteFile(backup+".cut", whole[:len(whole)-1], 0o600))
		i.refuses("damaged", passphrase, "restore", backup+".cut")
		i.run(0, passphrase, "restore", backup)
		i.serve()
		for _, token := range []string{session, machine, i.run(0, testPassword, login...)} {
			i.await(token, http.StatusOK)
		}
	})
}

func TestDemo(t *testing.T) {
	t.Parallel()
	if story := newInstallation(t, allTraits, "").run(0, "", "demo"); !strings.Contains(story, "All 8 outcomes were right") {
		t.Error(story)
	}
}
