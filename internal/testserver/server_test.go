//go:build unix

package testserver_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"example.com/lastcall/internal/apptest"
	"example.com/lastcall/internal/testserver"
)

func TestAServerEndsWithTheProcessThatStartedIt(t *testing.T) {
	if os.Getenv("TEST_OWNER") != "" {
		fmt.Println(testserver.Redis(t).Addr)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	testserver.Redis(t) // skips if there is none
	owner := exec.Command(os.Args[0], "-test.run", t.Name())
	owner.Env = append(os.Environ(), "TEST_OWNER=1", "TMPDIR="+t.TempDir())
	out, _ := owner.Output()
	apptest.WantText(t, string(out), "127.0.0.1:")
	apptest.Eventually(t, "the server has gone", func() bool {
		conn, err := net.Dial("tcp", strings.TrimSpace(string(out)))
		return err != nil || conn.Close() != nil
	})
}
