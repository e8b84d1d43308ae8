package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// With this, a command that gets as far as starting a world ends in 125.
const noServers = "KUBEBUILDER_ASSETS=/absent "

func withStoredFiles(t *testing.T) *terminal {
	term := storedTerminal(t)
	must(t, os.CopyFS(term.dir, os.DirFS("../../evidence/testdata")))
	term.write("seeded.yaml", seeded)
	term.run("tar -xzf artifacts-v1.tar.gz && rm -r out/finds")
	return term
}

func TestNoOutputFlagReplacesAUsersFile(t *testing.T) {
	t.Parallel()
	term := withStoredFiles(t)
	const mine = `<?xml version="1.0" encoding="UTF-8"?>` + "\n" + `<testsuites><testsuite name="mine"/></testsuites>` + "\n"
	for _, test := range []struct {
		command, file string
		// forced is the exit status with --force.
		forced int
	}{
		{"run seeded.yaml --junit a", "a", 125},
		{"run seeded.yaml --html a", "a", 125},
		{"run seeded.yaml --artifacts b", "b/vrepro-run.json", 125},
		{"explore seeded.yaml --out c", "c/explore.json", 125},
		{"report out --out a", "a", 0},
		{"report out --junit a", "a", 0},
		{"report out", "out/report.html", 0},
		{"scaffold bundle-v1.tar.gz --out a", "a", 0},
	} {
		term.run("mkdir -p $(dirname " + test.file + ")")
		term.write(test.file, mine)
		if term.exits(2, noServers+"vrepro "+test.command, test.file); term.read(test.file) != mine {
			t.Errorf("%s replaced the file", test.command)
		}
		if term.exits(test.forced, noServers+"vrepro "+test.command+" --force"); term.read(test.file) == mine {
			t.Errorf("%s --force kept the file", test.command)
		}
	}
	term.exits(2, "mkdir -p d/seeded/control && echo {} >d/seeded/control/result.json && "+noServers+"vrepro run seeded.yaml --artifacts d", "not a run's artifacts")
	term.exits(2, "vrepro collect --kubeconfig absent --out artifacts-v1.tar.gz", "is not a bundle of vrepro's")

	t.Run("but each replaces its own", func(t *testing.T) {
		term := term.on(t)
		term.run("for i in 1 2; do vrepro report out --out page.html --junit junit.xml || exit; done")
		term.run("echo earlier >log && vrepro report out --junit /dev/stdout >>log && cat log", `(?s)\Aearlier\n<\?xml.*arms passed`)
		term.exits(125, noServers+"vrepro run seeded.yaml --html page.html --junit junit.xml --artifacts out")
		term.exits(125, noServers+"vrepro run seeded.yaml --junit junit.xml")
		term.exits(2, "vrepro collect --kubeconfig absent --out bundle-v1.tar.gz", `\Avrepro: .*absent`)
	})
}

func TestNoCommandSucceedsWithoutItsOutput(t *testing.T) {
	t.Parallel()
	term := withStoredFiles(t)
	for _, command := range []string{
		"list", "list -o json", "version", "--help", "completion bash", "validate seeded.yaml", "new starter", "report out",
		"detect bundle-v1.tar.gz --fail-on never", "collect --print-script", "govc ls -h", "scaffold bundle-v1.tar.gz --out case.yaml",
	} {
		// Standard output is open for reading only.
		term.exits(125, "vrepro "+command+" 1<seeded.yaml", `\Avrepro: write /dev/stdout: .*\n\z`)
	}
}

func TestCtrlCEndsAWaitForInput(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	for i, arguments := range []string{"detect -", "scaffold - --out a", "fix dual-mounts --from -", "inject -", "run dual-mounts --compare -", "validate /dev/stdin", "run /dev/stdin"} {
		pipe := fmt.Sprint("pipe", i)
		must(t, syscall.Mkfifo(term.path(pipe), 0o600))
		command := term.background("vrepro "+arguments+" <"+pipe, "output")
		input, err := os.OpenFile(term.path(pipe), os.O_WRONLY, 0)
		must(t, err)
		// This is more than a pipe holds, so the command is reading when the write returns.
		_, err = input.WriteString(strings.Repeat("# text\n", 20_000))
		must(t, err)
		must(t, command.Process.Signal(syscall.SIGINT))
		term.awaitOutput("output", "vrepro: interrupted")
		if _ = command.Wait(); command.ProcessState.ExitCode() != 125 {
			t.Errorf("%s: %s", arguments, command.ProcessState)
		}
		must(t, input.Close())
	}
}
