// Package worldclock puts a Go program on a world's clock.
//
// The program is built with an overlay of the standard library, in which package time stands still until it is told
// the time. The runtime's own clock, and with it the garbage collector and network deadlines, stays the machine's. Each
// time that it is told, the program answers once no goroutine can run, with its next timer and with the HTTP requests
// that it is blocked on. It is idle if the world's servers are holding every one of those on purpose. Of any other
// connection, such as gRPC's, nobody knows whose turn it is: the answer waits until that is closed, or long silent.
package worldclock

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
)

// GoVersion is the release of Go whose internals the overlay fits.
const GoVersion = "go1.26"

// AgentFile is what the overlay adds to the program's main package. Its name sorts first, so that it starts first.
const AgentFile = "0vrepro.go"

//go:embed _overlay/*.go
var sources embed.FS

// edit replaces text that a file of the standard library has exactly so many times.
type edit struct {
	file, from, to string
	times          int
}

func edits() []edit {
	return []edit{
		{"runtime/time.go", "//go:linkname timeSleep time.Sleep\n", "", 1},
		{"time/time.go", ":= runtimeNow()", ":= worldNow()", 1},
		{"time/time.go", "runtimeNano()-startNano", "worldNano()-startNano", 2},
		{"time/time.go", "= runtimeNano() - 1\n\n", "= worldNano() - 1\n\n", 1},
		{"net/http/roundtrip.go", "return t.roundTrip(req)", "return AroundRoundTrip(req, t.roundTrip)", 1},
		{"net/dial.go", "func (d *Dialer) DialContext(", "func (d *Dialer) dialContext(", 1},
		{"net/ipsock_posix.go", "\tfamily, ipv6only := favoriteAddrFamily(net, laddr, raddr, mode)\n\treturn socket(",
			"\tif laddr, err = confine(mode, laddr, raddr); err != nil {\n\t\treturn nil, err\n\t}\n" +
				"\tfamily, ipv6only := favoriteAddrFamily(net, laddr, raddr, mode)\n\treturn socket(", 1},
	}
}

// Digest changes with the overlay.
func Digest() []byte {
	sum := sha256.New()
	fmt.Fprint(sum, edits())
	names, _ := fs.Glob(sources, "*/*") // The pattern is well formed.
	for _, name := range names {
		content, _ := sources.ReadFile(name)
		sum.Write(content)
	}
	return sum.Sum(nil)
}

// CheckGo refuses a release of Go that the overlay was not written for.
func CheckGo(release string) error {
	if version.Lang(release) != GoVersion {
		return fmt.Errorf("only a program built with %s can run on the world's clock, and the go command here is %s; "+
			"set GOTOOLCHAIN to a %[1]s release, or build the program yourself and give vrepro the binary", GoVersion, release)
	}
	return nil
}

// WriteOverlay writes to dir what `go build -overlay` needs for the main package in mainDir, and returns the flag's value.
func WriteOverlay(dir, goroot, mainDir string) (string, error) {
	library := func(name string) string { return filepath.Join(goroot, "src", name) }
	files := map[string][]byte{}
	for target, source := range map[string]string{
		library("time/sleep.go"): "time.go", library("runtime/vrepro.go"): "runtime.go", library("net/vrepro.go"): "net.go",
		library("net/http/vrepro.go"): "http.go", filepath.Join(mainDir, AgentFile): "main.go",
	} {
		files[target], _ = sources.ReadFile("_overlay/" + source) // It is embedded.
	}
	for _, e := range edits() {
		path := library(e.file)
		if files[path] == nil {
			var err error
			if files[path], err = os.ReadFile(path); err != nil {
				return "", err
			}
		}
		if bytes.Count(files[path], []byte(e.from)) != e.times {
			return "", fmt.Errorf("%s is not as vrepro knows it from %s, so no program can be built for the world's clock", path, GoVersion)
		}
		files[path] = bytes.ReplaceAll(files[path], []byte(e.from), []byte(e.to))
	}
	replace := map[string]string{library("time/tick.go"): ""}
	for target, content := range files {
		replace[target] = filepath.Join(dir, fmt.Sprintf("%x.overlay", sha256.Sum256([]byte(target))))
		if err := os.WriteFile(replace[target], content, 0o644); err != nil {
			return "", err
		}
	}
	index, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, index, 0o644)
}
