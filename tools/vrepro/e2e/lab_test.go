package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
)

func TestALabKeepsToItsOwnDirectoryAndCredentials(t *testing.T) {
	t.Parallel()
	first, second := up(t, "shutdown-node-detach --healthy"), newTerminal(t)
	first.run("ls -ld lab; ls -lR lab | grep -E '^[-d]' | cut -c5-10 | sort -u", "^drwx------", `\A[^\n]*\n------\n\z`)
	first.exits(2, "vrepro up dual-mounts --detach", "already running")
	first.exits(1, "GOVC_PASSWORD=wrong govc ls", "incorrect user name or password")
	first.exits(1, "GOVC_USERNAME= GOVC_PASSWORD= govc vm.info vim-node-0")
	control := decode[struct{ Control string }](t, first.read("lab/lab.json")).Control
	response, err := http.Post(control, "application/json", strings.NewReader(`{"Reset": true}`))
	if err != nil || !strings.HasPrefix(control, "http://127.0.0.1:") || response.StatusCode != http.StatusUnauthorized {
		t.Fatalf("%s without the token: %v, %v", control, response, err)
	}
	_ = response.Body.Close()

	second.write("tiny.yaml", tiny)
	second.exits(2, "vrepro up tiny.yaml --dir . --detach", `not a lab's \(.*tiny.yaml`)
	second.exits(1, "vrepro up tiny.yaml --set nodes=2 --detach; status=$?; ls; exit $status", "the count is right", `\A(?:[^l].*\n|l[^a].*\n|\n)*\z`)
	foreground := second.background("vrepro up tiny.yaml", "output")
	second.awaitOutput("output", "Ctrl-C")
	second.run("kubectl get nodes -o name", `\Anode/a-control-plane-0\n\z`)
	first.run("kubectl get nodes -o name", "vim-node-0")
	if err := foreground.Process.Signal(syscall.SIGINT); err != nil || foreground.Wait() != nil {
		t.Errorf("after Ctrl-C: %v, %s", err, second.read("output"))
	}
	second.run("test ! -e lab")
	second.awaitNothingLeft()

	if err := syscall.Kill(first.pid(), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	first.awaitNothingLeft()
	first.exits(125, "vrepro status", "it was killed")
	first.run("vrepro up shutdown-node-detach --healthy --detach")
	first.run("echo mine >lab/notes.txt; echo mine >lab/bin/tool; vrepro down; find lab | sort", `down\.\nlab\nlab/bin\nlab/bin/tool\nlab/notes.txt\n\z`)
	first.awaitNothingLeft()
}

func TestShutdownByHand(t *testing.T) {
	t.Parallel()
	term := up(t, "shutdown-node-detach --healthy")
	term.run("vrepro status", "is cured")
	term.run("govc vm.power -off vim-node-0", "OK")
	term.run("vrepro advance 10m")
	term.run("kubectl get nodes -o name", `\Anode/vim-control-plane-0\n\z`)
	term.run("kubectl logs -n kube-system kube-controller-manager-vim-control-plane-0", "err=No VM found", "durationBeforeRetry 500ms")
	term.exits(1, "govc vm.power -on vim-node-0", "Failed to lock the file")
	term.exits(1, "vrepro status", "no-shared-disk is broken", "shutdown-node-detach is found")
	disk := term.run("govc device.info -vm vim-node-0 'disk-*' | awk '/^Name:/ {name = $2} /File:.*kubevols/ {print name}'", `\Adisk-\S+\n\z`)
	term.run("govc device.remove -vm vim-node-0 -keep " + disk)
	term.run("govc vm.power -on vim-node-0", "OK")
	term.run("vrepro advance 5m")
	term.run("vrepro status", "is cured", "no-shared-disk was broken, and holds again")

	t.Run("a careless remedy loses the disk, and reset brings it back", func(t *testing.T) {
		term := term.on(t)
		term.run("cp -r lab before && vrepro reset && diff -r before lab")
		term.run("vrepro inject '[shutdown, symptoms]'", "Steps run: ")
		term.run("kubectl scale deploy app --replicas 0 && vrepro advance 10m && govc vm.destroy vim-node-0")
		term.exits(1, "vrepro status", `\A.* NOT cured.*\n  DATA LOST `)
		term.run("vrepro reset && vrepro status -o json", `"cured": true`, `"violations": \[\]`)
	})
	t.Run("drain", func(t *testing.T) {
		term := term.on(t)
		term.run("kubectl drain vim-node-0 --ignore-daemonsets --timeout 2m", "pod/app-.* evicted", "node/vim-node-0 drained")
		term.run("vrepro advance 1m && kubectl get pods -o wide", `app-\S+ +1/1 +Running .* vim-control-plane-0`)
	})
	t.Run("bad steps change nothing", func(t *testing.T) {
		term := term.on(t)
		term.exits(2, "vrepro inject '[powerOff: vim-node-0, advnce: 1m]'", `argument:1: unknown step "advnce"; did you mean "advance"\?`)
		term.exits(2, "vrepro inject absent.yaml", "no such file")
		term.exits(2, "vrepro inject 'script: govc about'", "--allow-scripts")
		term.exits(1, "vrepro inject 'powerOn: vim-node-0'", "powerOn to succeed")
		term.write("steps.yaml", "- remember: {node: \"'$(A)'\"}\n- script: govc vm.info $(A)\n")
		term.run("vrepro inject --allow-scripts steps.yaml", "poweredOn")
		term.run("echo 'expect: {that: {it is remembered: node.endsWith(\"-0\")}}' | vrepro inject -")
		term.exits(2, "vrepro node cat vim-node-9 /etc/fstab", `did you mean "vim-node-0"\?`)
	})
}
