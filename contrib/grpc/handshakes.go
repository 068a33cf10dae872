package lcgrpc

import (
	"context"
	"maps"
	"net"
	"sync"
	"syscall"
	"time"

	"example.com/lastcall/adapt"
	"example.com/lastcall/internal/socket"
)

const (
	// handshakeLimit is how long, in a stop, a connection has to send its preface.
	handshakeLimit = time.Second
	// lastChance follows that, for a preface that came while the process was held up.
	lastChance = 100 * time.Millisecond
	// stallLimit follows it instead, if the kernel says that the client has begun.
	stallLimit = 3 * time.Second
	// forgetAfter is grpc-go's own default limit.
	forgetAfter = 2 * time.Minute
)

// handshakes are the connections that have not sent their preface. GracefulStop
// drops those that are about to, and waits two minutes for those that never do.
// They are not wrapped, since grpc-go sets options only on a *net.TCPConn.
type handshakes struct {
	mu      sync.Mutex
	pending map[net.Addr]handshake // by the identity of the remote address
	sweepAt int
}

type handshake struct {
	conn    net.Conn
	began   time.Time
	overdue time.Time // when it was first seen to be
}

func (h handshake) expired() bool {
	late := time.Since(h.overdue)
	return !h.overdue.IsZero() && (late >= stallLimit || late >= lastChance && !socket.Heard(h.conn))
}

func (h *handshakes) watch(l net.Listener) net.Listener {
	h.pending = map[net.Addr]handshake{}
	return watchedListener{l, h}
}

type watchedListener struct {
	net.Listener
	*handshakes
}

func (l watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// Nothing reports a handshake that failed, such as a TCP health check's.
	if len(l.pending) >= l.sweepAt {
		maps.DeleteFunc(l.pending, func(_ net.Addr, h handshake) bool { return closed(h.conn) || time.Since(h.began) > forgetAfter })
		l.sweepAt = 2*len(l.pending) + 64
	}
	l.pending[conn.RemoteAddr()] = handshake{conn: conn, began: time.Now()}
	return conn, nil
}

func (h *handshakes) done(remote net.Addr) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.pending, remote)
}

// finish waits for the handshakes under way, and closes the connections that stay silent.
func (h *handshakes) finish(ctx context.Context) {
	cutoff, cancel := adapt.Cutoff(ctx)
	defer cancel()
	adapt.Await(cutoff, func() bool { return h.closeOverdue(false) })
	h.closeOverdue(true)
}

func (h *handshakes) closeOverdue(all bool) (noneLeft bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for remote, pending := range h.pending {
		if pending.overdue.IsZero() && time.Since(pending.began) >= handshakeLimit {
			pending.overdue = time.Now()
			h.pending[remote] = pending
		}
		if all || closed(pending.conn) || pending.expired() {
			_ = pending.conn.Close()
			delete(h.pending, remote)
		}
	}
	return len(h.pending) == 0
}

func closed(conn net.Conn) bool {
	file, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := file.SyscallConn()
	return err != nil || raw.Control(func(uintptr) {}) != nil
}
