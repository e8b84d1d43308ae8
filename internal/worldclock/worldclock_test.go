package worldclock_test

import (
	"bufio"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/worldclock"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAProgramKeepsItsTimersAndItsSocketsAtHome(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the standard library")
	}
	checkout, err := binaries.FindCheckout("testdata/toy")
	must(t, err)
	program, err := checkout.Build(t.Context(), binaries.Options{CacheDir: t.TempDir()})
	must(t, err)

	requests := worldclock.NewRequests()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/held" {
			defer requests.Hold(r, func(int) bool { return true })()
			<-r.Context().Done()
		}
		time.Sleep(50 * time.Millisecond) // The clock must wait for a slow answer.
		requests.Note(r)
	}))
	defer server.Close()
	neighbour, err := net.Listen("tcp", "127.0.0.2:0")
	must(t, err)
	defer func() { _ = neighbour.Close() }()

	clock, err := worldclock.New()
	must(t, err)
	now, offset := time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC), 48*time.Hour
	command := exec.CommandContext(t.Context(), program, server.URL, neighbour.Addr().String())
	command.Env, command.ExtraFiles = worldclock.Environment(now, offset, 1), []*os.File{clock.Commands}
	output, err := command.StdoutPipe()
	must(t, err)
	command.Stderr = command.Stdout
	must(t, command.Start())
	var log []string
	var jumps int
	go func() {
		defer clock.Close()
		read := clock.Filter(func(line string) { log = append(log, line) })
		for lines := bufio.NewScanner(output); lines.Scan(); {
			read(lines.Text())
		}
	}()
	for {
		clock.Tell(now, offset)
		state, err := clock.Await(t.Context())
		if errors.Is(err, worldclock.ErrEnded) {
			break
		}
		if must(t, err); requests.AllHeld(state.Blocked) {
			now, jumps = state.NextTimer, jumps+1
		}
	}
	must(t, command.Wait())
	if jumps > 20 {
		t.Errorf("the clock stopped %d times, as if for the ticker that nobody reads", jumps)
	}
	want := []string{
		"0s it is 2025-01-03T00:00:00Z",
		"0s listening on 127.0.0.1",
		"2m0s a timer that nobody has read is pending: true 0",
		"2m1s an unread ticker has 1s and then 2m1s",
		"3m0s after",
		"47m1s tick <nil>",
		"1h32m1s tick <nil>",
		"2h2m1s held: true context deadline exceeded",
		"2h2m1s a raw socket has HTTP/1.0 <nil> true",
		"2h2m1s dialled: vrepro lets a program dial only 127.0.0.1",
	}
	if diff := cmp.Diff(want, log); diff != "" {
		t.Error(diff)
	}
}

func TestOtherReleasesOfGoAreRefused(t *testing.T) {
	for release, supported := range map[string]bool{"go1.26.0": true, "go1.26.8-X:boringcrypto": true, "go1.25.9": false, "go1.27rc1": false, "devel": false} {
		if err := worldclock.CheckGo(release); (err == nil) != supported || err != nil && !strings.Contains(err.Error(), release) {
			t.Errorf("%s: %v", release, err)
		}
	}
}
