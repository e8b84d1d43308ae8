package worldclock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// answerPrefix starts a program's answer, which comes among the lines of its log.
const answerPrefix = "\x00idle "

// resolution is how late a timer may fire. Timers that were set in one instant then fire in one instant.
const resolution = 10 * time.Millisecond

// ErrEnded is the answer of a program that is no longer running.
var ErrEnded = errors.New("the program has ended")

// Clock is the harness's end of one process's clock.
type Clock struct {
	// Commands is to be the process's file descriptor 3.
	Commands *os.File

	input   *os.File
	answers chan State
	running context.Context
	end     context.CancelFunc
}

// State is that of a program in which no goroutine can run.
type State struct {
	// NextTimer is in virtual time. NextLongTimer counts only those that were set for a minute or more.
	NextTimer, NextLongTimer time.Time
	// Blocked are the requests that it waits for, each as "ID:BYTES READ".
	Blocked []string
}

// New returns a Clock for a process that is about to start. Close it when the process has ended.
func New() (*Clock, error) {
	commands, input, err := os.Pipe()
	c := &Clock{Commands: commands, input: input, answers: make(chan State, 1)}
	c.running, c.end = context.WithCancel(context.Background())
	return c, err
}

// Environment gives a process its first time. offset is what its wall clock adds to the virtual time.
func Environment(now time.Time, offset time.Duration, webhookPort int) []string {
	return []string{
		fmt.Sprint("VREPRO_CLOCK=", now.UnixNano()), fmt.Sprint("VREPRO_CLOCK_OFFSET=", int64(offset)),
		fmt.Sprint("VREPRO_WEBHOOK_PORT=", webhookPort), "GOMAXPROCS=1",
	}
}

// Filter returns a reader of the process's output that takes its answers out, and passes the log on.
func (c *Clock) Filter(log func(line string)) func(line string) {
	return func(line string) {
		before, answer, answered := strings.Cut(line, answerPrefix)
		if before != "" || !answered {
			log(before)
		}
		if fields := strings.Fields(answer); len(fields) > 1 {
			select {
			case c.answers <- State{NextTimer: dueAt(fields[0]), NextLongTimer: dueAt(fields[1]), Blocked: fields[2:]}:
			default:
			}
		}
	}
}

func dueAt(nanoseconds string) time.Time {
	n, _ := strconv.ParseInt(nanoseconds, 10, 64) // The overlay wrote it.
	return time.Unix(0, n).Add(resolution - 1).Truncate(resolution).UTC()
}

// Tell gives the process the time. Each call must be followed by one of Await.
func (c *Clock) Tell(now time.Time, offset time.Duration) {
	_, _ = fmt.Fprintln(c.input, now.UnixNano(), int64(offset)) // It fails only for a process that has ended.
}

// Await waits until none of the process's goroutines can run.
func (c *Clock) Await(ctx context.Context) (State, error) {
	select {
	case state := <-c.answers:
		return state, nil
	case <-c.running.Done():
		return State{}, ErrEnded
	case <-ctx.Done():
		return State{}, context.Cause(ctx)
	}
}

// Close ends an Await that is waiting.
func (c *Clock) Close() {
	c.end()
	_, _ = c.input.Close(), c.Commands.Close()
}
