//go:build unix

package lastcall_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"example.com/lastcall/internal/load"
)

func (s *service) load(habits ...load.Habit) *load.Load {
	l := load.Start(s.t.Context(), load.Config{
		URL: s.url, Method: http.MethodPost, Habits: habits, HTTP2: s.http2, Streamed: true, Limit: time.Minute,
	})
	eventually(s.t, "the load is under way", func() bool { return l.Tally().Answered > 500 })
	return l
}

func TestNothingIsLostUnderLoad(t *testing.T) {
	var habits []load.Habit
	for _, habit := range load.Habits {
		if habit.Clients /= 4; !habit.Fresh || runtime.GOOS == "linux" { // see socket.Refuse
			habits = append(habits, habit)
		}
	}
	for _, p := range protocols {
		t.Run(p.name, func(t *testing.T) {
			for range 3 {
				s := startService(t, p)
				l := s.load(habits...)
				s.signal(syscall.SIGTERM)
				s.wantExit(0)
				tally := l.Finish(5 * time.Second)
				want(t, "lost", tally.Lost, load.Failures{})
				want(t, "closed as the request left", tally.Raced, load.Failures{})
				want(t, "requests answered, of those handled", tally.Answered, s.handled())
			}
		})
	}
}

// A container that is throttled, or a machine that is overloaded, holds a process up like this.
func TestRequestsThatCameWhileTheProcessWasHeldUpAreServed(t *testing.T) {
	eachService(t, protocols, func(_ *testing.T, s *service) {
		var calls []func(stream uint32) (wantAnswer func())
		for range 50 {
			calls = append(calls, s.caller())
		}
		callAll := func(stream uint32, meanwhile func()) {
			var answers []func()
			for _, call := range calls {
				answers = append(answers, call(stream))
			}
			meanwhile()
			for _, wantAnswer := range answers {
				wantAnswer()
			}
		}
		callAll(1, func() {}) // side by side, or the first would be long idle, and rightly closed
		s.terminate()
		s.signal(syscall.SIGSTOP)
		callAll(3, func() {
			time.Sleep(1500 * time.Millisecond)
			s.signal(syscall.SIGCONT)
		})
		s.wantExit(0)
	})
}

func TestAHandshakeMayPauseLikeARequest(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells that a handshake has begun")
	}
	s := startService(t, protocols[1])
	slow := &pausingConn{Conn: dial(t, "tcp", s.url.Host).Conn, pause: func() {
		s.terminate()
		time.Sleep(1500 * time.Millisecond)
	}}
	secure := tls.Client(slow, load.TLSConfig("localhost"))
	(&wire{t, secure, bufio.NewReader(secure)}).send(request("/")).wantAnswer("200 ok", true)
	s.wantExit(0)
}

// A pausingConn pauses before its first read.
type pausingConn struct {
	net.Conn
	pause func()
	once  sync.Once
}

func (c *pausingConn) Read(p []byte) (int, error) {
	c.once.Do(c.pause)
	return c.Conn.Read(p)
}

func TestStaleRoutesAreServedThroughTheDelay(t *testing.T) {
	s := startService(t, plain, "LASTCALL_DELAY=2")
	l := s.load(load.Habit{Name: "fresh", Clients: 4, Fresh: true})
	want(t, "readiness", <-s.fetch("/readyz"), "200 ok")
	l.Unroute(s.signal(syscall.SIGTERM).Add(1500 * time.Millisecond))
	s.await("stopping")
	want(t, "readiness", <-s.fetch("/readyz"), "503 stopping")
	want(t, "liveness", <-s.fetch("/livez"), "200 ok")
	s.dial().send(request("/")).wantAnswer("200 ok", false)
	s.wantExit(0)
	tally := l.Finish(time.Second)
	want(t, "refused", tally.Refused, load.Failures{})
	want(t, "lost", tally.Lost, load.Failures{})
	want(t, "closed as the request left", tally.Raced, load.Failures{})
}

func TestAcceptQueueIsServed(t *testing.T) {
	t.Parallel()
	s := startService(t, plain, "SLOW_ACCEPT=1")
	var queued []*wire
	for range 20 {
		queued = append(queued, s.dial().send("GET / HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n"))
	}
	s.signal(syscall.SIGTERM)
	for _, w := range queued {
		w.wantAnswer("200 ok", true)
	}
	s.wantExit(0)
}

func TestRequestUnderWayIsAnsweredAndNotCancelled(t *testing.T) {
	eachService(t, protocols, func(t *testing.T, s *service) {
		answer := s.fetch("/slow?for=1s")
		s.await("slow request").signal(syscall.SIGTERM)
		want(t, "answer", <-answer, "200 ok")
		answered := time.Now()
		s.wantExit(0)
		wantWithin(t, answered, 800*time.Millisecond) // short of any timer
	})
}

func TestAnswersAnnounceTheClose(t *testing.T) {
	eachService(t, http1, func(_ *testing.T, s *service) {
		const old = "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"
		running, half, streaming := s.dial().send(request("/slow?for=1s")), s.dial(), s.dial().send(request("/events"))
		half.send(request("/")).wantAnswer("200 ok", false)
		half.send("GET / HT")
		time.Sleep(1500 * time.Millisecond) // long enough for an idle connection to be closed at once
		running.wantAnswer("200 ok", false)
		running.send(request("/slow?for=500ms"))
		idle, idleOld, unused := s.dial(), s.dial(), s.dial()
		idle.send(request("/")).wantAnswer("200 ok", false)
		idleOld.send(old).wantAnswer("200 ok", false)

		s.terminate()
		idle.send(request("/")).wantAnswer("200 ok", true)
		idleOld.send(old).wantAnswer("200 ok", true)
		unused.send(request("/")).wantAnswer("200 ok", true)
		// Its header promised keep-alive before the signal, so it gets one more request.
		streaming.wantAnswer("200 hello,goodbye", false)
		streaming.send(request("/")).wantAnswer("200 ok", true)
		running.wantAnswer("200 ok", true)
		time.Sleep(time.Second)
		half.send("TP/1.1\r\nHost: test\r\n\r\n").wantAnswer("200 ok", true)
		s.wantExit(0)
	})
}

func TestQuietConnectionsHoldTheStopOnlyBriefly(t *testing.T) {
	eachService(t, protocols, func(t *testing.T, s *service) {
		want(t, "answer", <-s.fetch("/"), "200 ok") // stays open and idle
		dial(t, "tcp", s.url.Host)
		s.dial()
		signalled := s.signal(syscall.SIGTERM)
		s.wantExit(0)
		wantWithin(t, signalled, 2500*time.Millisecond) // short of the limit for a stall
	})
}

func TestABusyClientCanStillUseTheBottomOfItsPool(t *testing.T) {
	t.Parallel()
	l := listen(t)
	stop := serve(t, &http.Server{Handler: http.NotFoundHandler()}, l)
	call := func(conn net.Conn) *http.Response {
		fmt.Fprint(conn, "HEAD / HTTP/1.1\r\nHost: a\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodHead})
		must(t, err)
		return response
	}
	var pool [2]net.Conn
	for i := range pool {
		conn, err := net.Dial("tcp", l.Addr().String())
		must(t, err)
		defer conn.Close()
		must(t, call(conn).Body.Close())
		pool[i] = conn
	}
	time.Sleep(1500 * time.Millisecond)
	must(t, call(pool[0]).Body.Close())
	stopped := make(chan error, 1)
	go func() { stopped <- stop() }()
	for closing := false; !closing; time.Sleep(time.Millisecond) {
		response := call(pool[0])
		must(t, response.Body.Close())
		closing = response.Close
	}
	time.Sleep(100 * time.Millisecond)
	must(t, call(pool[1]).Body.Close())
	must(t, <-stopped)
}

func TestLongIdleConnectionsDoNotHoldTheStop(t *testing.T) {
	eachService(t, protocols, func(t *testing.T, s *service) {
		want(t, "answer", <-s.fetch("/"), "200 ok")
		s.dial()
		time.Sleep(1500 * time.Millisecond)
		signalled := s.signal(syscall.SIGTERM)
		s.wantExit(0)
		wantWithin(t, signalled, 800*time.Millisecond)
	})
}

func TestStalledClientsAreNotAbandonedWork(t *testing.T) {
	for name, grace := range map[string]string{"at the limit for a stall": "20", "before a short deadline": "2"} {
		t.Run(name, func(t *testing.T) {
			eachService(t, http1, func(t *testing.T, s *service) {
				s.dial().send("GET / HT")
				s.dial().send("POST /livez HTTP/1.1\r\nHost: test\r\nContent-Length: 100\r\n\r\nthe rest never comes")
				dial(t, "tcp", s.url.Host).send("\x16\x03\x01\x02\x00\x01")
				signalled := s.terminate()
				s.wantExit(0)
				wantWithin(t, signalled, 6*time.Second)
			}, "LASTCALL_GRACE="+grace)
		})
	}
}

func TestStreamsHearLeaving(t *testing.T) {
	eachService(t, protocols, func(t *testing.T, s *service) {
		stream, err := s.client().Get(s.url.String() + "events")
		must(t, err)
		defer stream.Body.Close()
		short := s.fetch("/slow?for=500ms")
		signalled := s.await("slow request").signal(syscall.SIGTERM)
		want(t, "stream", describe(stream), "200 hello,goodbye")
		if time.Since(signalled) < 300*time.Millisecond {
			t.Error("the stream was told to leave during the delay")
		}
		want(t, "short request", <-short, "200 ok")
		s.wantExit(0)
	}, "LASTCALL_DELAY=300ms")
}

func TestHijackedConnectionIsWaitedFor(t *testing.T) {
	eachService(t, http1, func(t *testing.T, s *service) {
		socket := s.dial().send(request("/socket"))
		socket.wantLine("hello")
		s.signal(syscall.SIGTERM)
		socket.wantLine("goodbye")
		s.await("still waiting for api (1 request)")
		time.Sleep(500 * time.Millisecond)
		want(t, "running", s.running(), true)
		must(t, socket.Close())
		s.wantExit(0)
	})
}

func TestRequestPastTheBudgetIsCutAndNeverLooksAnswered(t *testing.T) {
	eachService(t, protocols, func(t *testing.T, s *service) {
		answer := s.fetch("/slow?for=1m")
		signalled := s.await("slow request").signal(syscall.SIGTERM)
		wantText(t, <-answer, "error: ")
		s.wantExit(3, "request cancelled", "api: stop:", "(1 request)", "handled=0")
		wantWithin(t, signalled, 3*time.Second)
	}, "LASTCALL_GRACE=3")
}

func TestUnreadInputDoesNotWipeTheLastAnswer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells what is unsent")
	}
	eachService(t, http1, func(t *testing.T, s *service) {
		w := s.dial().send(request("/big"))
		s.await("big request")
		w.send(strings.Repeat(request("/"), 1000)) // pipelined
		s.signal(syscall.SIGTERM)
		time.Sleep(500 * time.Millisecond)
		response, err := http.ReadResponse(w.in, nil)
		must(t, err)
		defer response.Body.Close()
		n, err := io.Copy(io.Discard, response.Body)
		must(t, err)
		want(t, "bytes", n, bigAnswer)
		s.wantExit(0)
	})
}

func TestHTTP2SaysGoodbyeInTwoSteps(t *testing.T) {
	eachService(t, protocols[2:], func(t *testing.T, s *service) {
		f := s.dialHTTP2()
		want(t, "GOAWAYs before the signal", len(f.get(1, getRoot).await(1)), 0)
		s.terminate()
		// This one crosses the first GOAWAY, and is answered all the same.
		want(t, "first GOAWAY", f.get(3, getRoot).await(3)[0], 1<<31-1)
		want(t, "last GOAWAY", f.await(0)[0], 3)
		s.wantExit(0)
	})
}

func TestHTTP2ClientHearsOfTheStopDuringItsCall(t *testing.T) {
	eachService(t, protocols[2:], func(t *testing.T, s *service) {
		framer := s.dialHTTP2().get(1, getSlow)
		s.await("slow request").signal(syscall.SIGTERM)
		for told := false; !told; {
			frame, err := framer.ReadFrame()
			must(t, err)
			_, told = frame.(*http2.GoAwayFrame)
		}
		must(t, framer.WriteRSTStream(1, http2.ErrCodeCancel))
		s.wantExit(0, "request cancelled")
	})
}

func TestOnlyRealRequestsShowThatTheDelayWasTooShort(t *testing.T) {
	for path, warned := range map[string]bool{"/": true, "/readyz": false} {
		s := startService(t, plain, "LASTCALL_DELAY=2")
		s.url.Path = path
		l := s.load(load.Habit{Name: "busy", Clients: 2})
		s.signal(syscall.SIGTERM)
		s.wantExit(0)
		l.Finish(time.Second)
		want(t, "warned for "+path, strings.Contains(s.output.String(), "still arriving"), warned)
	}
}
