// Command toy uses the clock and the network as a controller does, and prints what it sees.
package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

func main() {
	start := time.Now()
	say := func(what ...any) { fmt.Println(append([]any{time.Since(start).Round(time.Second)}, what...)...) }
	say("it is", start.UTC().Format(time.RFC3339))

	listener, err := net.Listen("tcp", ":0")
	if err != nil {
		panic(err)
	}
	say("listening on", listener.Addr().(*net.TCPAddr).IP)

	abandoned := time.Tick(time.Second)
	stale := time.NewTimer(time.Minute)
	time.AfterFunc(3*time.Minute, func() { say("after") })
	time.Sleep(2 * time.Minute)
	say("a timer that nobody has read is pending:", stale.Reset(time.Hour), len(stale.C))

	say("an unread ticker has", (<-abandoned).Sub(start).Round(time.Second), "and then", (<-abandoned).Sub(start).Round(time.Second))

	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Hour)
	defer cancel()
	go func() {
		for range time.Tick(45 * time.Minute) {
			_, err := http.Get(os.Args[1] + "/slow")
			say("tick", err)
		}
	}()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, os.Args[1]+"/held", nil)
	_, err = http.DefaultClient.Do(request)
	say("held:", err != nil, ctx.Err())

	raw, err := net.Dial("tcp", strings.TrimPrefix(os.Args[1], "http://"))
	if err != nil {
		panic(err)
	}
	fmt.Fprint(raw, "GET /slow HTTP/1.0\r\n\r\n")
	var answer strings.Builder
	deadline := time.AfterFunc(time.Second, func() { _ = raw.Close() })
	_, err = io.Copy(&answer, raw)
	say("a raw socket has", strings.Fields(answer.String())[0], err, deadline.Stop())

	_, err = net.Dial("tcp", os.Args[2])
	say("dialled:", err.(*net.OpError).Err)
}
