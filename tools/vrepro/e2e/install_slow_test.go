//go:build slow

package e2e

import (
	"path/filepath"
	"runtime"
	"testing"
)

const incidentRun = " run shutdown-node-detach --arm repair"

func checkoutTerminal(t *testing.T) *terminal {
	checkout, err := filepath.Abs("../../..")
	must(t, err)
	term := newTerminal(t)
	term.env = []string{"CHECKOUT=" + checkout}
	return term
}

func TestAnArchiveRunsOutsideTheCheckout(t *testing.T) {
	term := checkoutTerminal(t)
	term.run(`make -C "$CHECKOUT" dist VERSION=v9.8.7 DIST="$PWD/dist" PLATFORMS=` + runtime.GOOS + "/" + runtime.GOARCH)
	term.run("cd dist && shasum -a 256 -c checksums.txt && tar -xzf *.tar.gz -C ..", "OK$")
	term.run("cd vrepro_v9.8.7_* && test -s LICENSE && ./vrepro version && ./vrepro"+incidentRun, `^vrepro v9\.8\.7 `, "^1 of 1 arms passed")
}

func TestInstallingAndImportingFromAGitURL(t *testing.T) {
	term := checkoutTerminal(t)
	term.run(`git init -q repository && cd repository && (cd "$CHECKOUT" && git ls-files -z | tar -cf - --null -T -) | tar -xf - && git add . &&
		git -c user.name=test -c user.email=test@example.com commit -qm all && git tag v0.9.0`)
	// A module cache of its own keeps that version out of the user's, which still supplies the dependencies.
	const private = `export GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)" GOFLAGS="$(go env GOFLAGS) -modcacherw -trimpath"
		export GOMODCACHE=$PWD/modules GOBIN=$PWD/installed GOPRIVATE=github.com/vrepro GOSUMDB=off GIT_ALLOW_PROTOCOL=file
		export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$PWD/repository.insteadOf" GIT_CONFIG_VALUE_0=https://github.com/vrepro/vrepro
		`
	term.run(private+"go install github.com/vrepro/vrepro/tools/vrepro@v0.9.0 && installed/vrepro version && installed/vrepro"+incidentRun,
		`^vrepro v0\.9\.0 `, "^1 of 1 arms passed")
	term.run(private+`mkdir mine && cd mine && cp "$CHECKOUT/suites/example/outage_test.go" . && go mod init example.com/mine &&
		go get github.com/vrepro/vrepro@v0.9.0 && go test -mod=mod -v .`, "1 Passed")
}
