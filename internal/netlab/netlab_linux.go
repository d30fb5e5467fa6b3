// Package netlab joins two fresh network namespaces by a cable, for tests and benchmarks that scan and flood.
// Neither has any other interface, so nothing sent in them can leave. It needs root, and iproute2.
package netlab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// The addresses on the cable, whose two ends are both called Interface. The client's side may
// add others from 198.18.0.0/24, and is the server's default route.
const (
	Interface       = "lab0"
	Server, Server6 = "198.18.0.1", "fd00:1::1"
	Client, Client6 = "198.18.0.2", "fd00:2::2"
	ServerMAC       = "02:00:00:00:00:01"
)

// Lab is the two namespaces. They vanish once it is closed and their processes have ended.
type Lab struct{ Server, Client *Namespace }

// Namespace is a network namespace.
type Namespace struct{ file *os.File }

// New builds a lab.
func New() (_ *Lab, err error) {
	lab := &Lab{new(Namespace), new(Namespace)}
	err = errors.Join(lab.Server.create(), lab.Client.create())
	if err == nil {
		err = lab.Server.IP(fmt.Sprintf("link add %s address %s type veth peer name %[1]s netns /proc/%[3]d/fd/%[4]d",
			Interface, ServerMAC, os.Getpid(), lab.Client.file.Fd()))
	}
	if err == nil {
		err = errors.Join(lab.Client.plugIn(Client, Client6), lab.Server.plugIn(Server, Server6), lab.Server.IP("route add default via "+Client))
	}
	if err != nil {
		lab.Close()
		return nil, err
	}
	return lab, nil
}

// Close lets go of the namespaces.
func (l *Lab) Close() { _, _ = l.Server.file.Close(), l.Client.file.Close() }

// onOwnThread runs work on a thread that is never used again.
func onOwnThread(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- work()
			return
		}
		// The main thread stands for the whole process in /proc. Holding it makes the next try land elsewhere.
		defer runtime.UnlockOSThread()
		done <- onOwnThread(work)
	}()
	return <-done
}

func (n *Namespace) create() error {
	return onOwnThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("making a network namespace: %w", err)
		}
		n.file, err = os.Open("/proc/thread-self/ns/net")
		return err
	})
}

func (n *Namespace) plugIn(v4, v6 string) error {
	return n.IP("link set lo up", "link set "+Interface+" up", "address add "+v4+"/24 dev "+Interface, "address add "+v6+"/16 nodad dev "+Interface)
}

// Do runs work in the namespace. The sockets that it opens and the processes that it starts stay there;
// the goroutines that it starts do not.
func (n *Namespace) Do(work func() error) error {
	return onOwnThread(func() error {
		if err := unix.Setns(int(n.file.Fd()), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("entering a network namespace: %w", err)
		}
		return work()
	})
}

// Run runs a program in the namespace, and returns all that it printed.
func (n *Namespace) Run(program string, args ...string) (string, error) {
	var output []byte
	err := n.Do(func() (err error) {
		output, err = exec.Command(program, args...).CombinedOutput()
		return err
	})
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// IP runs commands of ip(8) in the namespace.
func (n *Namespace) IP(commands ...string) error {
	for _, command := range commands {
		if _, err := n.Run("ip", strings.Fields(command)...); err != nil {
			return err
		}
	}
	return nil
}
