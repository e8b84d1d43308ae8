package binaries

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Checkout is a folder of Go source with a program in it.
type Checkout struct {
	// Dir is as the user gave it, made absolute. Root has its go.mod.
	Dir, Root string
	Tags      []string
}

// FindCheckout returns the checkout at dir, which is a module or a folder inside one.
func FindCheckout(dir string) (Checkout, error) {
	absolute, err := filepath.Abs(dir)
	if err == nil {
		absolute, err = filepath.EvalSymlinks(absolute)
	}
	if err != nil {
		return Checkout{}, err
	}
	for root := absolute; ; root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			return Checkout{Dir: absolute, Root: root}, nil
		}
		if root == filepath.Dir(root) {
			return Checkout{}, fmt.Errorf("%s is no Go checkout: neither it nor a folder above it has a go.mod", dir)
		}
	}
}

// Prefer returns the checkout of one of a module's programs, if it has that folder and the user gave no other.
func (c Checkout) Prefer(folder string) Checkout {
	if info, err := os.Stat(filepath.Join(c.Root, folder)); err == nil && info.IsDir() && c.Dir == c.Root {
		c.Dir = filepath.Join(c.Root, folder)
	}
	return c
}

// Build returns the path of the checkout's program, built for the world's clock as the source is now. It writes
// nothing in the checkout. The cache holds one build of each, and Go's own cache makes the next one quick.
func (c Checkout) Build(ctx context.Context, opts Options) (string, error) {
	opts = opts.withDefaults()
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()
	goCommand, err := findGo(opts, c.Dir)
	if err != nil {
		return "", err
	}
	identity := sha256.Sum256(fmt.Appendln(nil, c.Dir, c.Tags, opts.Getenv("GOFLAGS")))
	store, err := newCache(opts, fmt.Sprintf("checkout-%x", identity[:6]))
	if err != nil {
		return "", err
	}
	unlock, err := store.lock(ctx, opts.Progress)
	if err != nil {
		return "", err
	}
	defer unlock()
	if err := os.MkdirAll(store.dir, 0o755); err != nil {
		return "", fmt.Errorf("%w: %w", errCache, err)
	}
	program := filepath.Join(store.dir, managerName)
	if checkExecutable(program) == nil {
		fmt.Fprintf(opts.Progress, "Building what has changed in %s\n", c.Dir)
	} else {
		fmt.Fprintf(opts.Progress, "Building %s. The first build can take some minutes.\n", c.Dir)
	}
	var flags []string
	if len(c.Tags) > 0 {
		flags = []string{"-tags=" + strings.Join(c.Tags, ",")}
	}
	module := goModule{command: goCommand, dir: c.Root}
	mainDir, err := c.findMain(ctx, module, flags)
	if err != nil {
		return "", err
	}
	return program, module.buildForWorldClock(ctx, mainDir, program, "", flags...)
}

// findMain prefers the folder itself, and then takes the only program under its cmd.
func (c Checkout) findMain(ctx context.Context, module goModule, flags []string) (string, error) {
	list := append([]string{"list", module.modFlag(), "-e", "-find", "-f", `{{if eq .Name "main"}}{{.Dir}}{{end}}`}, flags...)
	module.dir = c.Dir
	output, err := module.run(ctx, append(list, ".", "./cmd/...")...)
	if err != nil {
		return "", err
	}
	switch dirs := strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' }); {
	case len(dirs) == 0:
		return "", fmt.Errorf("neither %s nor its cmd folder has a main package; give the folder that has it", c.Dir)
	case len(dirs) == 1 || dirs[0] == c.Dir:
		return dirs[0], nil
	default:
		return "", fmt.Errorf("%s has several programs; give one of these folders: %s", c.Dir, strings.Join(dirs, ", "))
	}
}
