package lab

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"time"
)

type call struct {
	request Request
	reply   chan Reply
}

const maxRequestBytes = 4 << 20

// listen serves requests that carry the token.
func (l *Lab) listen() (address, token string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", "", err
	}
	token = rand.Text()
	l.control = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "this needs the token in the lab's directory", http.StatusUnauthorized)
			return
		}
		c := call{reply: make(chan Reply, 1)}
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&c.request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(l.relay(r.Context(), c))
	})}
	go func() { _ = l.control.Serve(listener) }()
	return "http://" + listener.Addr().String(), token, nil
}

// relay hands a call to the goroutine that owns the world.
func (l *Lab) relay(ctx context.Context, c call) Reply {
	select {
	case l.calls <- c:
		select {
		case reply := <-c.reply:
			return reply
		case <-l.closing:
		}
	case <-l.closing:
	case <-ctx.Done():
	}
	select {
	case reply := <-c.reply:
		return reply
	default:
		return Reply{Broken: "the lab has stopped"}
	}
}

// stopListening lets the last replies go out.
func (l *Lab) stopListening() {
	if l.control != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = l.control.Shutdown(ctx), l.control.Close()
	}
}

// errNoLab says that no lab is running in a directory.
var errNoLab = errors.New("no lab is running")

// Send asks the lab in the directory, and waits for its reply.
func (d Dir) Send(ctx context.Context, request Request) (reply Reply, err error) {
	r, err := d.read()
	if errors.Is(err, fs.ErrNotExist) {
		return reply, fmt.Errorf("%w in %s; start one with `vrepro up`, or pass --dir", errNoLab, d)
	} else if err != nil {
		return reply, err
	}
	// The token must not go to whatever has a dead lab's port now.
	if lock, free, err := d.lock(); err != nil {
		return reply, err
	} else if free {
		_ = lock.Unlock()
		return Reply{Broken: fmt.Sprintf("the lab in %s has stopped; run `vrepro up` again, or `vrepro down`. The cause: %s", d, cmp.Or(r.Failure, "it was killed"))}, nil
	}
	if r.Control == "" {
		return reply, fmt.Errorf("the lab in %s is still starting", d)
	}
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, r.Control, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	post.Header.Set("Authorization", "Bearer "+r.Token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(post)
	if err != nil {
		return Reply{Broken: fmt.Sprintf("the lab in %s does not answer: %v", d, err)}, nil
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("the lab in %s refused the request: %s", d, response.Status)
	}
	return reply, json.NewDecoder(response.Body).Decode(&reply)
}
