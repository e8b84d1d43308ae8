// Command vrepro reproduces Kubernetes-on-vSphere failures, and proves a detector and a fix against each.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/vrepro/vrepro/tools/vrepro/internal/cli"
	"github.com/vrepro/vrepro/tools/vrepro/internal/console"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], console.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
