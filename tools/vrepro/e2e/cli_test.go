package e2e

import (
	"encoding/xml"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestBadInputIsRefusedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.write("tiny.yaml", tiny)
	term.write("typo.yaml", strings.Replace(tiny, "workload.nodes", "workload.node", 1))
	for command, want := range map[string]string{
		"run image-deleton":                        `unknown scenario "image-deleton"; did you mean "image-deletion"\?`,
		"run absent.yaml":                          "absent.yaml: no such file",
		"run typo.yaml":                            `typo.yaml:8: unknown CEL variable "workload.node"; did you mean "workload.nodes"\?`,
		"run dual-mounts --arm repare":             `did you mean "repair"\?`,
		"run dual-mounts --set fixed=v3.5.1":       `dual-mounts/scenario.yaml:\d+: unknown tkg release "v3.5.1"; did you mean "v3.5.0"\?`,
		"run dual-mounts --set workers":            "NAME=VALUE",
		"run dual-mounts dual-mounts":              "both named",
		"run --seed x":                             "--seed",
		"run -o yaml":                              "output format",
		"run --junit absent/report.xml":            "--junit",
		"run --html absent/page.html":              "--html",
		"run --shard 5/4":                          "want I/N",
		"run --kube-version 1.3":                   "--kube-version.*one of 1.32, 1.33, 1.34",
		"up dual-mounts --kube-version x":          "--kube-version",
		"explore dual-mounts --kube-version 2":     "--kube-version",
		"run dual-mounts --set workers=2000000000": "at most 5000 nodes",
		"run tiny.yaml":                            "--allow-scripts",
		"up tiny.yaml --arm slow":                  "--allow-scripts",
		"up tiny.yaml --arm repair":                "unknown arm",
		"validate":                                 "at least one",
		"validate tiny.yaml typo.yaml":             `(?s)tiny.yaml: ok.*typo.yaml:8:`,
		"validate .":                               "is a directory",
		"advance 2h":                               "no lab is running",
		"advance soon":                             "not a duration",
		"down":                                     "no lab is running",
		"lsit":                                     `(?s)unknown command.*list`,
	} {
		// With this, starting anything would end in 125.
		term.exits(2, "KUBEBUILDER_ASSETS=/absent vrepro "+command, want)
	}
}

func TestListAndDoctor(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	list := decode[struct {
		SchemaVersion int
		Scenarios     []struct{ Name string }
	}](t, term.run("vrepro list -o json"))
	if list.SchemaVersion != 1 || len(list.Scenarios) != 30 || list.Scenarios[0].Name != "vcenter-disconnect" {
		t.Errorf("got %+v", list)
	}
	term.run("vrepro list", `^  wrong-fix +backport$`)
	term.run("vrepro doctor", "^Source: ", `^kube-apiserver +v?1\.\d+`, `^etcd +v?3\.`)
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.run("vrepro completion bash | bash -n && vrepro completion zsh && vrepro completion fish", "^#compdef vrepro", "^complete -c vrepro")
	term.run("vrepro __complete ex", `^explore\t`)
	term.run("vrepro __complete run dual", "^dual-mounts$")
	term.run("vrepro __complete run ./my", "ShellCompDirectiveDefault")
	term.run("vrepro __complete up --kube-version ''", `^1\.33$`)
}

func TestRunReportsPassAndFailure(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.write("tiny.yaml", strings.Replace(tiny, "nodes: 1", "nodes: 2", 1))
	type run struct {
		Scenario, Arm, Kind, TraceHash, Artifacts string
		Seed                                      int
		Passed                                    bool
		VirtualSeconds, WallSeconds               float64
	}
	report := decode[struct {
		SchemaVersion int
		BootSeconds   float64
		Runs          []run
	}](t, term.exits(1, "vrepro run shutdown-node-detach tiny.yaml --arm reproduce --seed 4 -o json --junit report.xml --html page.html", "pass  shutdown-node-detach/reproduce"))
	if report.SchemaVersion != 1 || report.BootSeconds <= 0 || len(report.Runs) != 2 {
		t.Fatalf("got %+v", report)
	}
	if r := report.Runs[0]; !r.Passed || r.Kind != "reproduce" || r.Seed != 4 || r.TraceHash == "" || r.VirtualSeconds < 7200 || r.WallSeconds <= 0 || r.Artifacts != "" {
		t.Errorf("the arm that passed: %+v", r)
	}
	if _, err := os.Stat(report.Runs[1].Artifacts + "/result.json"); report.Runs[1].Passed || err != nil {
		t.Errorf("the arm that failed: %+v, %v", report.Runs[1], err)
	}
	var junit struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	if err := xml.Unmarshal([]byte(term.read("report.xml")), &junit); err != nil || len(junit.Failures) != 1 || !strings.Contains(junit.Failures[0], "tiny.yaml:8") {
		t.Errorf("JUnit: %+v, %v", junit, err)
	}
	checkPage(t, term.read("page.html"), "in 2 VMs: vim-control-plane-0, vim-node-0", "shutdown-node-detach: found", "The arm failed")
	term.run("vrepro run shutdown-node-detach --artifacts out && ls out/*/repair",
		"^  Trigger ", "^  Customer ", "^  Evidence .*vim-node-0", "^  Repair ", "^7 of 7 arms passed", "^timeline.txt")
}

func TestMissingAndBrokenBinaries(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.exits(125, "KUBEBUILDER_ASSETS=$PWD vrepro run", "kube-apiserver")
	term.exits(125, "KUBEBUILDER_ASSETS=$PWD vrepro doctor", "kube-apiserver")
	term.run(`mkdir assets && ln -s "$(vrepro doctor | awk '$1 == "etcd" {print $NF}')" assets/etcd &&
		printf '#!/bin/sh\necho no such flag >&2; exit 3\n' >assets/kube-apiserver && chmod +x assets/kube-apiserver`)
	term.exits(125, `KUBEBUILDER_ASSETS="$PWD/assets" vrepro run`, `(?s)kube-apiserver exited with status 3.*no such flag`)
	term.awaitNothingLeft()
}

func (term *terminal) awaitNothingLeft() {
	term.t.Helper()
	await(term.t, 5*time.Second, "the end of every control plane", func() bool {
		planes, _ := os.ReadDir(term.path("tmp"))
		return len(term.children()) == 0 && !slices.ContainsFunc(planes, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), "vrepro-plane-") })
	})
}

// serverProcesses lists the terminal's own servers of one program, and the shells around them.
func (term *terminal) serverProcesses(program string) (servers, shells []int) {
	term.t.Helper()
	for _, line := range term.children() {
		pid, command, _ := strings.Cut(line, " ")
		if !strings.Contains(command, "/"+program+" --") {
			continue
		}
		if number, _ := strconv.Atoi(pid); strings.HasPrefix(strings.TrimSpace(command), "/bin/sh") {
			shells = append(shells, number)
		} else {
			servers = append(servers, number)
		}
	}
	if len(servers) == 0 {
		term.t.Fatalf("no %s among %q", program, term.children())
	}
	return servers, shells
}

// killChild kills one of the terminal's own servers.
func (term *terminal) killChild(program string) {
	term.t.Helper()
	servers, _ := term.serverProcesses(program)
	if err := syscall.Kill(servers[0], syscall.SIGKILL); err != nil {
		term.t.Fatal(err)
	}
}

func TestARunThatIsCutShortLeavesNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		signal       syscall.Signal
		kill, output string
		status       int
	}{
		"Ctrl-C":                {signal: syscall.SIGINT, status: 125, output: "interrupted"},
		"SIGKILL":               {signal: syscall.SIGKILL, status: -1},
		"an API server crashes": {kill: "kube-apiserver", status: 125, output: "kube-apiserver exited with status 137"},
		"etcd crashes":          {kill: "etcd", status: 125, output: "etcd exited with status 137"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			term := newTerminal(t)
			term.write("tiny.yaml", strings.Replace(tiny, `touch "$TMPDIR/started"; sleep 600`, `echo yes >"$TMPDIR/started"; while kill -0 $PPID; do sleep 1; done`, 1))
			run := term.background("vrepro run tiny.yaml --arm slow --allow-scripts", "output")
			term.awaitOutput("tmp/started", "yes")
			if tc.kill != "" {
				term.killChild(tc.kill)
			} else if err := run.Process.Signal(tc.signal); err != nil {
				t.Fatal(err)
			}
			if _ = run.Wait(); run.ProcessState.ExitCode() != tc.status || !strings.Contains(term.read("output"), tc.output) {
				t.Errorf("%s:\n%s", run.ProcessState, term.read("output"))
			}
			term.awaitNothingLeft()
		})
	}
}
