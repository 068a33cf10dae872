package load

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"runtime"
	"testing"
	"time"
)

func TestAServerIsNotBlamedForClosingAConnectionThatTheLoadLeftSilent(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells how long a connection has been silent")
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_ = conn.Close()
		}
	}()
	load := &Load{config: Config{URL: &url.URL{Scheme: "http", Host: l.Addr().String()}, Method: http.MethodGet}}
	for name, c := range map[string]client{"HTTP/1.1": newHTTP1(load, Busy), "HTTP/2": newHTTP2(load, Busy)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			defer c.close()
			began := time.Now()
			if _, err := c.exchange(t.Context(), 0); err == nil || errors.Is(err, errRaced) && time.Since(began) < longIdle {
				t.Errorf("used at once: got %v, want a loss", err)
			}
			heldUp := &httptrace.ClientTrace{ConnectDone: func(string, string, error) { time.Sleep(longIdle + 100*time.Millisecond) }}
			if _, err := c.exchange(httptrace.WithClientTrace(t.Context(), heldUp), 0); !errors.Is(err, errRaced) {
				t.Errorf("left silent: got %v, want %v", err, errRaced)
			}
		})
	}
}
