//go:build irises

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sallyport-gateway/sallyport/internal/testenv"
)

// realPeople returns each subject's files from the first subjects of a database.
func realPeople(t *testing.T, database, pattern string, count int) (subjects [][]string) {
	folders, err := filepath.Glob(filepath.Join(database, pattern))
	must(t, err)
	for _, folder := range folders[:count] {
		files, err := filepath.Glob(filepath.Join(folder, "*"))
		must(t, err)
		subjects = append(subjects, files)
	}
	return subjects
}

// serveWithNginx makes a real nginx the route's upstream. It answers with the user's name.
func (i *installation) serveWithNginx() {
	socket, configFile := filepath.Join(i.dir, "nginx.sock"), filepath.Join(i.dir, "config.hcl")
	must(i.t, os.WriteFile(filepath.Join(i.dir, "nginx.conf"), fmt.Appendf(nil, `daemon off; master_process off; pid nginx.pid; events {}
http { access_log off; server { listen unix:%s; return 200 "nginx greets $http_remote_user"; } }`, socket), 0o600))
	nginx := exec.CommandContext(i.t.Context(), testenv.Program(i.t, "nginx"), "-p", i.dir, "-c", "nginx.conf", "-e", "stderr")
	must(i.t, nginx.Start())
	i.t.Cleanup(func() { _ = nginx.Wait() })
	text, err := os.ReadFile(configFile)
	must(i.t, err)
	must(i.t, os.WriteFile(configFile, regexp.MustCompile(`upstream = .*`).ReplaceAll(text, fmt.Appendf(nil, `upstream = "unix://%s"`, socket)), 0o600))
	i.serve()
}

// TestTwentyRealPeople has a build tag because the MMU1 irises may not be passed on, so CI lacks them.
func TestTwentyRealPeople(t *testing.T) {
	const count, enrolled = 20, 3
	files := map[string][][]string{
		"--face":        realPeople(t, testenv.Data(t, "face", "orl"), "*", count),
		"--iris":        realPeople(t, testenv.Variable(t, "SALLYPORT_IRISES", "the MMU1 folder"), "*L", count),
		"--fingerprint": realPeople(t, testenv.Data(t, "fingerprint", "neurotech-crossmatch"), "*", count),
	}
	flags := func(person, from, to int) (flags []string) {
		for flag, subjects := range files {
			for _, file := range subjects[person][from:to] {
				flags = append(flags, flag, file)
			}
		}
		return flags
	}
	i := newInstallation(t, allTraits, monitoring) // the impostors' attempts all come from one address
	i.serveWithNginx()
	admitted, refused := 0, 0
	for person := range count {
		name := fmt.Sprint("person", person)
		i.run(0, "", append([]string{"enroll", i.run(0, "", "user", "invite", name)}, flags(person, 0, enrolled)...)...)
		login := func(as int) []string {
			return append([]string{"login", i.signInURL()}, flags(as, enrolled, enrolled+1)...)
		}
		if token, err := i.command(login(person)...).Output(); err == nil {
			page, err := exec.Command(testenv.Program(t, "curl"), "-sf", "-H", "Authorization: Bearer "+strings.TrimSpace(string(token)),
				fmt.Sprintf("http://app.localhost:%s/", i.port)).Output()
			if err != nil || string(page) != "nginx greets "+name {
				t.Fatalf("curl got %q, %v", page, err)
			}
			admitted++
		}
		for other := range count {
			if other == person {
				continue
			}
			i.refuses("did not match", "", login(other)...)
			refused++
			if refused%4 == 0 { // or the lockout would answer in the matcher's place
				i.run(0, "", "user", "unlock", name)
			}
		}
	}
	t.Logf("%d of %d people got in at the first try; %d of %d impostors were refused", admitted, count, refused, count*(count-1))
	if admitted < count*9/10 {
		t.Error("too few got in")
	}
}
