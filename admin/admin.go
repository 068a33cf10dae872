// Package admin serves probes, live status and the report on a port of their
// own, which stays open until the app has stopped.
package admin

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"example.com/lastcall"
)

const (
	defaultAddr = "127.0.0.1:9911"
	// lastAnswers is how long answers under way get once the app has stopped.
	lastAnswers = 50 * time.Millisecond
	clientLimit = 10 * time.Second
)

// A Config holds the port's settings. The variables override it.
type Config struct {
	// Addr is where to listen: 127.0.0.1:9911 by default. A port number alone
	// means loopback, and ":9911" every interface. LASTCALL_ADMIN_ADDR overrides it.
	Addr string

	// Token turns on /stacks and /shutdown, for callers that send it as a bearer
	// token. LASTCALL_ADMIN_TOKEN overrides it.
	Token string

	// Handler optionally serves all other paths, such as /metrics. It needs no token.
	Handler http.Handler
}

// Part returns a part named "admin". Add it in the first layer, so that probes
// are answered during the start. The port closes after the last layer has stopped.
func Part(app *lastcall.App, c Config) lastcall.Part {
	s := &server{app: app, token: setting("LASTCALL_ADMIN_TOKEN", c.Token), changed: make(chan struct{})}
	s.http = http.Server{Handler: s.routes(c.Handler), ReadTimeout: clientLimit, IdleTimeout: time.Minute}
	began := s.nextChange() // the first event brings the plan, which answers need
	app.Observe(s.observe)
	return lastcall.Part{Name: "admin", Start: func(ctx context.Context) error {
		addr := cmp.Or(setting("LASTCALL_ADMIN_ADDR", c.Addr), defaultAddr)
		if strings.Trim(addr, "0123456789") == "" {
			addr = "127.0.0.1:" + addr
		}
		l, err := net.Listen("tcp", addr)
		if err != nil {
			return errors.Join(err, errors.New("LASTCALL_ADMIN_ADDR sets the admin port's address"))
		}
		s.serving.Go(func() {
			<-began
			if err := s.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
				lastcall.Warn(ctx, err)
			}
		})
		return nil
	}}
}

// setting trims, since a secret that came from a file often ends with a newline.
func setting(variable, inCode string) string {
	return cmp.Or(strings.TrimSpace(os.Getenv(variable)), strings.TrimSpace(inCode))
}

type server struct {
	app      *lastcall.App
	token    string
	recorder lastcall.Recorder
	http     http.Server
	serving  sync.WaitGroup

	mu      sync.Mutex
	changed chan struct{} // closed, and replaced, at every event
}

func (s *server) observe(e lastcall.Event) {
	s.recorder.Observe(e)
	s.mu.Lock()
	close(s.changed)
	s.changed = make(chan struct{})
	s.mu.Unlock()

	if _, last := e.(lastcall.Stopped); last {
		ctx, cancel := context.WithTimeout(context.Background(), lastAnswers)
		defer cancel()
		_ = s.http.Shutdown(ctx)
		_ = s.http.Close()
		s.serving.Wait()
	}
}

func (s *server) nextChange() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}
