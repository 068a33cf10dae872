//go:build unix

package lcgrpc_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	pb "google.golang.org/grpc/interop/grpc_testing"

	"example.com/lastcall"
	lcgrpc "example.com/lastcall/contrib/grpc"
	"example.com/lastcall/internal/apptest"
	"example.com/lastcall/internal/socket"
	"example.com/lastcall/internal/testserver"
)

func TestMain(m *testing.M) {
	if address := os.Getenv("TEST_SERVE"); address != "" {
		app, server := lastcall.App{Delay: -1}, lcgrpc.NewServer()
		pb.RegisterTestServiceServer(server, &service{call: context.Cause})
		app.Add(server.Part("rpc", address))
		app.Main()
	}
	m.Run()
}

// A container that is throttled holds a process up like this.
func TestPrefacesThatCameWhileTheProcessWasHeldUpAreServed(t *testing.T) {
	t.Parallel()
	address := "127.0.0.1:" + testserver.FreePort(t)
	process := exec.CommandContext(t.Context(), os.Args[0])
	process.Env = append(os.Environ(), "TEST_SERVE="+address)
	apptest.Must(t, process.Start())
	listens := func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}
	apptest.Eventually(t, "it listens", listens)

	conns := make([]net.Conn, 50)
	for i := range conns {
		var err error
		conns[i], err = net.Dial("tcp", address)
		apptest.Must(t, err)
	}
	apptest.Must(t, process.Process.Signal(syscall.SIGTERM))
	apptest.Eventually(t, "it has accepted them, and refuses more", func() bool { return socket.Readable(conns[len(conns)-1]) && !listens() })
	time.Sleep(50 * time.Millisecond) // until it waits for their prefaces
	apptest.Must(t, process.Process.Signal(syscall.SIGSTOP))

	results := make(chan error, len(conns))
	for _, conn := range conns {
		client := pb.NewTestServiceClient(connect(t, address, grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return conn, nil })))
		go func() { _, err := client.EmptyCall(t.Context(), &pb.Empty{}); results <- err }()
	}
	time.Sleep(1500 * time.Millisecond)
	apptest.Must(t, process.Process.Signal(syscall.SIGCONT))
	for range conns {
		apptest.Must(t, <-results)
	}
	apptest.Must(t, process.Wait())
}
