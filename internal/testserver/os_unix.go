//go:build unix

package testserver

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const nobody = 65534

func lock(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX) }

// startGroup adds a member that kills the group once this process has gone, since Ctrl-C reaches no other group.
func startGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return err
	}
	watchdog := exec.Command("sh", "-c", "read _; kill -s KILL 0")
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: cmd.Process.Pid}
	if _, err := watchdog.StdinPipe(); err != nil {
		return err
	}
	if err := watchdog.Start(); err != nil {
		return err
	}
	go func() { _ = watchdog.Wait() }()
	return nil
}

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }

func freezeGroup(leader *os.Process) (thaw func()) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGSTOP)
	for hasLiveThread(leader.Pid) { // the signal takes a moment to reach them all
		time.Sleep(time.Millisecond)
	}
	return func() { _ = syscall.Kill(-leader.Pid, syscall.SIGCONT) }
}

// hasLiveThread knows only on Linux.
func hasLiveThread(group int) bool {
	threads, _ := filepath.Glob("/proc/[0-9]*/task/*/stat")
	return slices.ContainsFunc(threads, func(path string) bool {
		stat, _ := os.ReadFile(path)
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])) // state, parent, group
		return len(fields) > 2 && fields[2] == strconv.Itoa(group) && (fields[0] == "R" || fields[0] == "S")
	})
}

// unprivileged is for a server that refuses to run as root.
func (s *Server) unprivileged(cmd *exec.Cmd) *exec.Cmd {
	if cmd.Dir = s.Dir; os.Geteuid() == 0 {
		check(s.t, os.Chown(s.Dir, nobody, nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}
