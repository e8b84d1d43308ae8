package redact

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// marker stands for a secret. Its form alone does not give it away.
const marker = "Zq7marker"

// leaks hold a secret at each §.
var leaks = []string{
	`login failed, password=§`, `password: §`, `PASSWORD = "two § words"`, `adminPassword:'§'`, `DB_PASSWORD_PROD=§ next`, `pwd=§;`,
	`password=a"§`, `password=a\§`, `password="a\"§"`, `{"password": "§", "user": "a"}`, `passphrase => §`, `with password §`, `the password is "§"`,
	`token=§`, `"access_token":"§"`, `client_secret=§`, `secret: §`, `apiKey: §`, `API key: §`, `user=a,pw=§`, `X-Api-Key: §`, `AWS_SECRET_ACCESS_KEY=§`, `credentials="§"`,
	`client-key-data: §`, `{"auths":{"r":{"auth":"§"}}}`, `Secrets:map[a:§ b:§] Next:1`, `<password>§</password>`,
	`Authorization: Basic §`, `"Authorization":["Bearer §"]`, `sent Bearer §`, `Cookie: a=§; b=§`, `vmware_soap_session="§"`, `vmware-api-session-id: §`,
	`Post "https://admin:§@vc.example/sdk": EOF`, `https://administrator@vsphere.local:a/§@x@vc.example`, `clone https://§@git.example/a`,
	`dial root:§@tcp(db:3306)/shop`, `Get "http://10.0.0.1:80/health?a=§&b=§": refused`,
	`kubeadm join --token § --certificate-key §`, `tool --client-secret=§`, `curl -u ci:§ https://a.example`, `mysql -uroot -p§`, `sshpass -p § ssh a`,
	`docker login -u a -p § r.example`, `Mounting arguments: -t cifs -o user=a,x=§ //a/b /mnt`, `join <<< §`, `command "sh -c check §" timed out`,
	`eyJhbGciOi.eyJ§.§`, `hash $6$salt$§`, `ghp_§§`,
	`"Patching" diff="{\"spec\":{\"a\":\"§ } \\\" §\"}}"`, `patch={"a":["}","§"]}`, `{"kind":"A","spec":{"x":{"y":"§"}}}`, `[{"name":"A","value":"§"}]`,
	`spec.a: Invalid value: "§": is wrong`, `Invalid value: v1beta1.ConfigSpec{A:[]string{"§"}}: is immutable`, `start &Container{Name:a,Run:[§],}: failed`,
	`outdated: &v1beta2.Spec{\n  A: \"§\",\n`, `map[string]interface {}{"a":"§"}`, `{Path:/a Content:"§"}`, `#cloud-config\na: §`, `content: |\n  §\n`,
	"changed diff=<\n\t- §\n\t+ §\n >", "may not change\n  core.PodSpec{\n  \tA: \"§\",\n- \tB: \"§\",\n  }", "why: &v1.Spec{\n\u00a0\u00a0A: \"§\",\n+\u00a0B: \"§\",\n}",
	"password:\n  §", "content: |\n  a\n\n  §",
	"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n§\n§==\n-----END RSA PRIVATE KEY-----", `-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----`,
	"  -----BEGIN OPENSSH PRIVATE KEY-----\n  §", `H4sIAAAAAAAC/6tWKkktLl§GyUlAqS8wpTVWqBQB`,
}

// plain is what a person or a detector needs to read.
var plain = []string{
	`ServerFaultCode: Cannot complete login due to an incorrect user name or password.`,
	`failed to create bootstrap token: failed calling webhook "a.example": Post "https://a.b.svc:443/check?timeout=10s": x509: certificate has expired`,
	`secret "shop-kubeconfig" not found`, `cannot get secret: secrets "a" is forbidden`, `the password is incorrect`, `automountServiceAccountToken: false`,
	`Pulling image "registry.example:5000/capv:v1.9.3@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"`,
	`host "vc.example:443" thumbprint does not match "AB:CD:EF:01:23:45:67:89:AB:CD:EF:01:23:45:67:89:AB:CD:EF:01"`,
	`unable to find template by name "/DC01/vm/TKG/PROD/Templates/Ubuntu2204K8S": vm not found`,
	`{"ts":1735725600.1,"msg":"Reconciler error","Cluster":{"name":"a","namespace":"b"},"err":"no luck"}`,
	`{"type":"unavailable","value":{"messages":[{"args":[],"default_message":"User session count is limited to 550"}]}}`,
	`Event(v1.ObjectReference{Kind:"Pod", Name:"db-0"}): reason: 'FailedAttachVolume' [ds 1] kubevols/a.vmdk was not found`,
	`called with args {VolumeId:0a1b NodeId:node-1}`, `fault: &{DynamicData:{} LocalizedMessage:Invalid configuration for device '0'.}`,
	`[ds] kubevols/ProdDBVolume01/MySQLDataDisk2024A.vmdk`, `zone=a,partition-key=b,auth=ldap`, `{"machine":"a-1","retryCount":0}`, `WaitingForControlPlaneAvailableV1Beta2Reason`,
	"Spec:\n  Mounts:\n    /dev/sdb1\n  Pre Kubeadm Commands:\n    machineadm apply",
}

// forms are the ways in which a controller passes a message on.
var forms = []func(string) string{
	func(text string) string { return text },
	func(text string) string {
		return "2025-01-01T10:00:00.5Z " + strings.ReplaceAll(text, "\n", "\n2025-01-01T10:00:01Z ")
	},
	func(text string) string {
		if strings.Contains(text, "\n") {
			return "E0101 10:00:00.000000 1 a.go:1] failed err=<\n\t" + strings.ReplaceAll(text, "\n", "\n\t") + "\n >"
		}
		return `E0101 10:00:00.000000 1 a.go:1] "failed" err=` + strconv.Quote(text) + ` Machine="a/b"`
	},
	func(text string) string { return `{"level":"error","error":` + strconv.Quote(text) + `}` },
}

func TestTextLosesItsSecretsAndKeepsItsLines(t *testing.T) {
	const after = "\n2025-01-01T10:00:02Z the next entry, whole.\n"
	for _, leak := range leaks {
		for _, form := range forms {
			text := form(strings.ReplaceAll(leak, "§", marker)) + after
			got := Text(text)
			if strings.Contains(got, marker) || !strings.HasSuffix(got, after) || strings.Count(got, "\n") != strings.Count(text, "\n") ||
				strings.Count(got, "2025-01-01T") != strings.Count(text, "2025-01-01T") {
				t.Errorf("%s\nbecame\n%s", text, got)
			}
			if again := Text(got); again != got {
				t.Errorf("a bundle's %s\nis read as\n%s", got, again)
			}
		}
	}
}

// What one entry of a log leaves open must not hide the start of the next one's secret.
func TestNoEntryUncoversTheNext(t *testing.T) {
	for _, first := range leaks {
		for _, second := range leaks {
			if got := Text(forms[1](strings.ReplaceAll(first+"\n"+second, "§", marker))); strings.Contains(got, marker) {
				t.Errorf("%s\n%s\nbecame\n%s", first, second, got)
			}
		}
	}
}

func TestTextKeepsWhatADiagnosisNeeds(t *testing.T) {
	for _, message := range plain {
		for _, form := range forms {
			if text := form(message); Text(text) != text {
				t.Errorf("%s\nbecame\n%s", text, Text(text))
			}
		}
	}
	for text, want := range map[string]string{
		`err="bad password=a1" Machine="a/b"`:                   `err="bad password=REDACTED" Machine="a/b"`,
		`spec: Invalid value: v1.Spec{A:"}"}: is immutable`:     `spec: Invalid value: v1.Spec{REDACTED}: is immutable`,
		`Post "https://root:a1@vc/sdk": EOF`:                    `Post "https://root:REDACTED@vc/sdk": EOF`,
		`the token abcdef.0123456789abcdef has expired`:         `the token abcdef.REDACTED has expired`,
		`"Patching" diff="{\"spec\":{}}" controller="topology"`: `"Patching" diff="REDACTED" controller="topology"`,
	} {
		if got := Text(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// awk runs the script's redactor. $AWK names another awk to try.
func awk(t *testing.T, fields Fields, input []byte, variables ...string) ([]byte, error) {
	t.Helper()
	words := strings.Fields(os.Getenv("AWK"))
	if len(words) == 0 {
		words = []string{"awk"}
	}
	for _, variable := range variables {
		words = append(words, "-v", variable)
	}
	command := exec.CommandContext(t.Context(), words[0], append(words[1:], fields.Awk())...)
	command.Env, command.Stdin, command.Stderr = append(os.Environ(), "LC_ALL=C"), bytes.NewReader(input), t.Output()
	return command.Output()
}

func TestTheScriptScrubsTextAsTheBinaryDoes(t *testing.T) {
	if strings.Contains(Fields{}.Awk(), "'") {
		t.Fatal("a single quote would end the program in the script")
	}
	var samples []string
	for _, sample := range append(leaks, plain...) {
		for _, form := range forms {
			samples = append(samples, form(strings.ReplaceAll(sample, "§", marker)))
		}
	}
	// Pieces of samples make the broken quotes and brackets on which two programs are likeliest to differ.
	random, whole := rand.New(rand.NewPCG(1, 2)), len(samples)
	for range 2000 {
		a, b := []rune(samples[random.IntN(whole)]), []rune(samples[random.IntN(whole)])
		samples = append(samples, string(a[:random.IntN(len(a))])+string(b[random.IntN(len(b)):]))
	}
	log := strings.Join(samples, "\n") + "\n"
	output, err := awk(t, Fields{}, []byte(log))
	if err != nil {
		t.Fatal(err)
	}
	lines, got, want := strings.Split(log, "\n"), strings.Split(string(output), "\n"), strings.Split(Text(log), "\n")
	if len(got) != len(want) {
		t.Fatalf("got %d lines, want %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("%s\nawk: %s\nGo:  %s", lines[i], got[i], want[i])
		}
	}

	var events []any
	for _, sample := range samples {
		events = append(events, map[string]any{"message": sample})
	}
	checkScriptAgrees(t, Fields{}, "events", events)
}

func marshal(t *testing.T, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
