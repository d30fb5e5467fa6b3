package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-ldap/ldap/v3"

	"github.com/sallyport-gateway/sallyport/gateway/peopletest"
)

func TestADirectoryTakesOverNobodyAndGivesNoRoleUnasked(t *testing.T) {
	t.Parallel()
	slapd := peopletest.StartSlapd(t, "", peopletest.Person("ada")+peopletest.Person("bob")+peopletest.Person("cy")+peopletest.Person("no name")+
		peopletest.Group("Admin", peopletest.DN("bob"))+peopletest.Group("IT Staff", peopletest.DN("cy")))
	i := newInstallation(t, `"password"`, slapd.Block("reader", ""))
	i.run(0, "", "user", "invite", "ada", "--group", "admin")
	i.shows(`(?s)"people": 4.*"bob".*"cy".*ada is a local user.*not a valid user name.*group admin is left out`, "directory", "sync", "--dry-run", "--json")
	i.refuses("not found", "", "user", "show", "bob")
	i.run(0, "", "directory", "sync")
	i.shows(`ada +- +admin +- +- .*\nbob +- +- +bob@example.test +Person bob .*\ncy +- +it-staff `, "user", "list")

	i.refuses("follows the directory", "", "user", "set", "cy", "--group", "other")
	i.run(0, "", "user", "set", "cy", "--group", "it-staff,sallyport-auditor")
	i.run(0, "", "directory", "sync", "--adopt", "Ada")
	i.shows(`ada +- +admin +ada@example.test .*\n.*\ncy +- +it-staff,sallyport-auditor `, "user", "list")

	i.moveTo(i.dir, `"password"`, slapd.Block("reader", `admin_group = "IT Staff"`))
	i.run(0, "", "directory", "sync")
	i.shows(`ada +- +- .*\nbob +- +- .*\ncy +- +admin,it-staff,sallyport-auditor `, "user", "list")
}

func TestAProtectedGroupIsNeverLeftOut(t *testing.T) {
	t.Parallel()
	ldif := peopletest.Person("ada") + peopletest.Group("Treasury", peopletest.DN("ada"))
	for n := range 70 {
		ldif += peopletest.Group(fmt.Sprint("list", n), peopletest.DN("ada"))
	}
	slapd := peopletest.StartSlapd(t, "", ldif)
	for _, choice := range []string{"", `groups = ["list1"]`} {
		i := newInstallation(t, `"password"`, slapd.Block("reader", choice))
		path := filepath.Join(i.dir, "config.hcl")
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte(strings.Replace(string(text), "admin {", "admin {\nprotected_groups = [\"Treasury\"]", 1)), 0o600))
		i.run(0, "", "directory", "sync")
		i.shows(`list1,.*treasury`, "user", "list")
	}
}

func TestANameThatPassesToAnotherEntryGetsNothingOfTheOldOnes(t *testing.T) {
	t.Parallel()
	slapd := peopletest.StartSlapd(t, "", peopletest.Person("ada")+peopletest.Person("bob")+peopletest.Person("cy"))
	rename := func(from, to string) {
		slapd.Change(func(conn *ldap.Conn) error {
			return conn.ModifyDN(ldap.NewModifyDNRequest(peopletest.DN(from), "uid="+to, true, ""))
		})
	}
	i := newInstallation(t, `"password"`, slapd.Block("reader", ""))
	slapd.Set(peopletest.DN("cy"), "shadowExpire", "1")
	i.serve()
	// Its next sync is minutes away, so the commands below are the first to see each change.
	peopletest.Eventually(t, "the gateway has synced by itself", func() bool { return strings.Contains(i.run(0, "", "user", "list"), "ada") })
	i.run(0, testPassword+testPassword, "enroll", i.run(0, "", "user", "invite", "ada"))

	rename("ada", "augusta")
	rename("cy", "ada")
	slapd.Set(peopletest.DN("ada"), "shadowExpire")
	i.shows(`(?s)"changes": \[\].*user ada came from another entry.*ada is now \\"augusta\\"`, "directory", "sync", "--json")
	i.run(0, testPassword, "login")
	token := i.run(0, "", "token")

	slapd.Delete(peopletest.DN("augusta"))
	i.shows(`disable +ada +no longer in the directory$`, "directory", "sync")
	i.await(token, http.StatusUnauthorized)
	i.refuses("directory", "", "user", "enable", "ada")
	i.shows(`"changes": \[\]`, "directory", "sync", "--adopt", "*", "--json")
	i.shows(`enable +ada`, "directory", "sync", "--adopt", "ada", "--dry-run")
	i.run(0, "", "user", "remove", "ada")
	i.shows(`add +ada .*cy@example.test`, "directory", "sync")
	i.shows(`ada +- .*unenrolled`, "user", "list")
}

func TestTheDirectoryAndAnAdminEachLiftOnlyTheirOwnDisabling(t *testing.T) {
	t.Parallel()
	slapd := peopletest.StartSlapd(t, "", peopletest.Person("ada"))
	i := newInstallation(t, `"password"`, slapd.Block("reader", ""))
	i.run(0, "", "directory", "sync")
	i.run(0, "", "user", "disable", "ada")
	for _, step := range []struct{ expiry, by string }{{"1", "admin and directory"}, {"-1", "admin"}, {"1", "admin and directory"}} {
		slapd.Set(peopletest.DN("ada"), "shadowExpire", step.expiry)
		i.run(0, "", "directory", "sync")
		i.shows("disabled +by "+step.by+"\n", "user", "show", "ada")
	}
	i.refuses("directory", "", "user", "enable", "ada")
	slapd.Set(peopletest.DN("ada"), "shadowExpire")
	i.run(0, "", "directory", "sync")
	i.run(0, "", "user", "enable", "ada")
	i.shows(`ada +- `, "user", "list")
}

func TestASyncThatLooksLikeAMistakeWaitsForItsCount(t *testing.T) {
	t.Parallel()
	var ldif strings.Builder
	var members []string
	for n := range 20 {
		ldif.WriteString(peopletest.Person(fmt.Sprint("p", n)))
		members = append(members, peopletest.DN(fmt.Sprint("p", n)))
	}
	slapd := peopletest.StartSlapd(t, "", ldif.String()+peopletest.Group("staff", members...))
	i := newInstallation(t, `"password"`, slapd.Block("reader", ""))
	i.run(0, "", "directory", "sync")

	i.moveTo(i.dir, `"password"`, slapd.Block("narrow", "")) // it sees no groups
	i.refuses("shut out 20 users", "", "directory", "sync")

	i.moveTo(i.dir, `"password"`, slapd.Block("reader", ""))
	slapd.Delete(members[:3]...)
	i.refuses("--confirm 3", "", "directory", "sync", "--confirm", "2")
	i.shows(`(disable +p\d.*\n?){3}`, "directory", "sync", "--dry-run")
	i.shows(`p0 +- +staff`, "user", "list")
	i.run(0, "", "directory", "sync", "--confirm", "3")
	i.shows(`p0 .* disabled`, "user", "list")

	slapd.Delete(members[3])
	slapd.Change(func(conn *ldap.Conn) error {
		elsewhere := ldap.NewAddRequest("ou=moved,"+peopletest.People, nil)
		elsewhere.Attribute("objectClass", []string{"referral", "extensibleObject"})
		elsewhere.Attribute("ref", []string{"ldap://127.0.0.1:" + slapd.Port + "/ou=moved"})
		return conn.Add(elsewhere)
	})
	i.refuses("may be on the other server", "", "directory", "sync")
}
