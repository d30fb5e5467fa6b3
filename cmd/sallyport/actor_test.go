package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sallyport-gateway/sallyport/internal/testenv"
)

func TestRootSetsUpNoSiteInAnotherUsersFolder(t *testing.T) {
	testenv.Root(t)
	i := newInstallation(t, allTraits, "")
	state := filepath.Join(i.dir, "state")
	must(t, os.Mkdir(state, 0o700))
	must(t, os.Chown(state, 4321, 4321))
	i.refuses("sudo -u '#4321'", "", "user", "invite", "ada")
	i.refuses("sudo -u '#4321'", "", "restore", "site.backup")

	must(t, os.Chown(state, 0, 0))
	i.run(0, "", "user", "invite", "ada")
	must(t, os.Chown(state, 4321, 4321))
	i.run(0, "", "user", "show", "ada")
}
