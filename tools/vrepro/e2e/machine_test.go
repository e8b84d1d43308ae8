package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
)

// unprivileged returns a terminal whose user is not root. It has an empty cache, and a micromamba that hands out
// copies of the real programs.
func unprivileged(t *testing.T) *terminal {
	term := newTerminal(t)
	term.write("micromamba", `#!/bin/sh
echo fetched >>"$HOME/fetches"
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2" && cp -R "$HOME/packages" "$2/bin"
`)
	term.run(`mkdir bin packages && mv micromamba bin && cp "$(command -v vrepro)" bin && chmod +x bin/* &&
		from=$(vrepro doctor -o json | sed -n 's,.*"path": *"\(.*\)/etcd".*,\1,p') && cp "$from/etcd" "$from/kube-apiserver" "$from/kubectl" packages`)
	term.env = []string{
		"HOME=" + term.dir, "PATH=" + term.path("bin") + ":/usr/bin:/bin",
		"VREPRO_CACHE_DIR=" + term.path("cache"), "KUBEBUILDER_ASSETS=", "VREPRO_KUBE_VERSION=",
	}
	if os.Geteuid() == 0 {
		const nobody = 65534
		term.run(fmt.Sprintf("chown -R %d . && chmod o+x .. ../..", nobody))
		term.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return term
}

func TestAnUnfriendlyMachine(t *testing.T) {
	t.Parallel()
	term := unprivileged(t)

	term.exits(125, "mkdir -m 555 cache && vrepro run", "cannot write to the cache.*VREPRO_CACHE_DIR.*permission denied")
	term.run(`chmod 755 cache; for i in 1 2 3 4; do vrepro doctor & started="$started $!"; done; for p in $started; do wait $p || exit; done; test $(wc -l <fetches) = 1`)
	term.run("truncate -s 1000000 cache/binaries/*/kube-apiserver && chmod -R a-w cache")
	term.exits(125, "vrepro run", "(?s)kube-apiserver is damaged.*cannot write to the cache")
	term.run("chmod -R u+w cache && vrepro doctor", "Replacing what is cached", "^Source: conda-forge")

	trap, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = trap.Close() }()
	var dialled atomic.Int32
	go func() {
		for connection, err := trap.Accept(); err == nil; connection, err = trap.Accept() {
			dialled.Add(1)
			_ = connection.Close()
		}
	}()
	term.run(fmt.Sprintf(`printf '{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "https://%s"}}]}' >own
		mkdir tmp/vrepro-script-1 && touch tmp/vrepro-script-1/.owner && chmod -R a-w cache
		HTTP_PROXY=http://%[1]s HTTPS_PROXY=http://%[1]s NO_PROXY= KUBECONFIG=$PWD/own GOVC_URL=https://%[1]s/sdk USE_EXISTING_CLUSTER=true \
			vrepro run vcenter-disconnect --arm repair; status=$?; chmod -R u+w cache; exit $status`, trap.Addr()), "^1 of 1 arms passed")
	if left, _ := filepath.Glob(term.path("tmp/*")); len(left) > 0 || dialled.Load() > 0 {
		t.Errorf("the run left %q, and dialled the user's addresses %d times", left, dialled.Load())
	}
}

func TestAServerThatDiesUnderLoadGivesNoVerdict(t *testing.T) {
	for _, program := range []string{"etcd", "kube-apiserver"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			term := newTerminal(t)
			run := term.background("vrepro run label-reorder --arm reproduce", "output")
			term.awaitOutput("output", "Ready in")
			term.killChild(program)
			if _ = run.Wait(); run.ProcessState.ExitCode() != 125 {
				t.Errorf("%s:\n%s", run.ProcessState, term.read("output"))
			}
			term.run("cat output; ! grep -E 'FAIL|1 of 1' output", program+" exited with status 137")
			term.awaitNothingLeft()
		})
	}
}

// As "pkill -f" would, which leaves nobody to report the exit.
func TestAServerThatDiesWithItsShellGivesNoVerdict(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	run := term.background("vrepro run label-reorder --arm reproduce", "output")
	term.awaitOutput("output", "Ready in")
	servers, shells := term.serverProcesses("etcd")
	term.run(fmt.Sprintf("! ps -o comm= -p %d | grep etcd", shells[0]))
	for _, pid := range append(shells, servers...) {
		// After the first loss, vrepro ends the other servers itself.
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
			t.Fatal(err)
		}
	}
	if _ = run.Wait(); run.ProcessState.ExitCode() != 125 {
		t.Errorf("%s:\n%s", run.ProcessState, term.read("output"))
	}
	term.run("cat output; ! grep -E 'FAIL|1 of 1' output", "etcd was killed")
	term.awaitNothingLeft()
}
