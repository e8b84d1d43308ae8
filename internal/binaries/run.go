package binaries

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// run returns a command's standard output. Its error quotes what the command said.
func run(ctx context.Context, path string, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// A killed command's children may keep its output open.
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil {
		said := cmp.Or(strings.TrimSpace(stderr.String()), strings.TrimSpace(stdout.String()), "no output")
		return "", fmt.Errorf("%s: %w: %s", cmd, cmp.Or(ctx.Err(), err), said)
	}
	return stdout.String(), nil
}
