package evidence_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vrepro/vrepro/tools/internal/snapshot"
)

const (
	machineHeader = "NAMESPACE   NAME                CLUSTER   NODENAME            PROVIDERID                                       PHASE          AGE   VERSION"
	machineRows   = "farm        oak-md-0-b7c9d-k2   oak       oak-md-0-b7c9d-k2   vsphere://42051234-aaaa-bbbb-cccc-0123456789ab   Running        30d   v1.30.1\n" +
		"farm        oak-md-0-b7c9d-m5   oak                                                                            Provisioning   3h    v1.30.1\n"
	machineTable = machineHeader + "\n" + machineRows
)

func eachLine(text string, change func(number int, line string) string) string {
	var changed strings.Builder
	for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
		changed.WriteString(change(i+1, line) + "\n")
	}
	return changed.String()
}

func wrapped(text string, width int) string {
	return eachLine(text, func(_ int, line string) (pieces string) {
		for ; len(line) > width; line = line[width:] {
			pieces += line[:width] + "\n"
		}
		return pieces + line
	})
}

func TestOutputAmongStrayText(t *testing.T) {
	description := printedSample(t, "descriptions")
	for name, tc := range map[string]struct{ plain, mangled string }{
		"after a sentence":     {machineTable, "Here it is: " + machineTable},
		"after its command":    {machineTable, "$ kubectl get machines -A " + machineTable},
		"before a remark":      {machineTable, machineHeader + " Voilà 请看\n" + machineRows},
		"remarks on rows":      {machineTable, eachLine(machineTable, func(_ int, line string) string { return line + "   <-- look" })},
		"in code spans":        {machineTable, eachLine(machineTable, func(_ int, line string) string { return "`" + line + "`" })},
		"a bold header":        {machineTable, "**" + machineHeader + "**\n" + machineRows},
		"in a CI job's log":    {machineTable, eachLine(machineTable, func(_ int, line string) string { return "2025-03-10T11:00:00.1234567Z " + line })},
		"numbered":             {machineTable, eachLine(machineTable, func(n int, line string) string { return fmt.Sprintf("%6d\t%s", n, line) })},
		"wrapped at 80":        {machineTable, wrapped(machineTable, 80)},
		"wrapped at 64":        {machineTable, wrapped(machineTable, 64)},
		"wrapped and trimmed":  {machineTable, eachLine(wrapped(machineTable, 100), func(_ int, line string) string { return strings.TrimRight(line, " ") })},
		"a Markdown table":     {"NAME   STATUS     ROLES   AGE\nw1     NotReady   db      9d\n", "| NAME | STATUS | ROLES | AGE |\n|---|---|---|---|\n| w1 | NotReady | db | 9d |\n"},
		"a description":        {description, "It says: " + description},
		"a tree's long dashes": {printedSample(t, "trees"), strings.ReplaceAll(printedSample(t, "trees"), " - ", " – ")},
	} {
		e := readAtNoon(t, tc.mangled)
		if got, want := manifests(e), manifests(readAtNoon(t, tc.plain)); got != want || got == "" || len(e.Summary().Warnings) > 0 {
			t.Errorf("%s: got\n%swant\n%s%q", name, got, want, e.Summary().Warnings)
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		machineTable + "farm   cut   ???   !!!\n":                                              "line 4 was left out, because its cells do not fit the headings on line 1",
		wrapped(printedSample(t, "trees"), 70):                                                 "a terminal has wrapped",
		`{"title": "a", "body": "See\nNAME  AGE\n",}`:                                          "line 1 has the text of an exported ticket, but the file is not valid JSON",
		list(machine("a"), strings.Replace(node("b"), "Node", "NODE", 1)):                      `there is no kind "NODE" in v1; write "Node"`,
		`{"virtualMachines": [{"name": "a", "config": {}, "runtime": {"powerState": "off"}}]}`: `the power state "off"`,
	} {
		e, err := readStdin(t, content)
		must(t, err)
		if got := strings.Join(e.Summary().Warnings, "\n"); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFormsOfALog(t *testing.T) {
	const (
		entry    = `{"level":"error","time":"2025-03-10T11:10:00Z","msg":"no space"}` + "\n"
		indented = "{\n  \"level\": \"error\",\n  \"time\": \"2025-03-10T11:10:00Z\",\n  \"msg\": \"no space\"\n}"
	)
	for name, content := range map[string]string{
		"JSON": entry, "fenced": "```json\n" + entry + "```\n", "below a comment": "# saved by Ada\n" + entry,
		"keys in another order": `{"msg":"no space","time":"2025-03-10T11:10:00Z","level":"error"}`,
		"through jq":            indented + "\n", "an array": "[\n" + indented + "\n]\n",
		"zap's console": "2025-03-10T11:10:00.000Z\tERROR\ta/b.go:5\tno space\n",
		"Docker's":      `{"log":"E0310 11:10:00.000000 1 b.go:5] no space\n","stream":"stderr","time":"2025-03-10T11:10:00Z"}`,
	} {
		var errors []string
		for _, kube := range open(files{"csi.log": content}.read(t)).Kubes() {
			for _, line := range kube.Logs[snapshot.CSI].Items {
				if line.Error && strings.Contains(line.Text, "no space") {
					errors = append(errors, line.At.Format("2006-01-02 15:04"))
				}
			}
		}
		if fmt.Sprint(errors) != "[2025-03-10 11:10]" {
			t.Errorf("%s: got errors at %q", name, errors)
		}
	}
}
