package real

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"
)

const (
	header          = "formatVersion: 1\ncomponent: capv\n"
	descriptorStart = header + "command: ./manager\n"
)

// inDescriptorDir changes to a directory that has a program and some manifests under "build".
func inDescriptorDir(t *testing.T, descriptor string) {
	t.Helper()
	t.Chdir(t.TempDir())
	const crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: as.example.com}\n"
	for name, content := range map[string]string{
		"d.yaml": descriptor, "manager": "#!/bin/sh\n", "crds/a.yaml": crd, "crds/README": "{",
		"old.yaml":    "kind: Namespace\n---\n" + strings.Replace(crd, "/v1", "/v1beta1", 1),
		"broken.yaml": "kind: A\n\tb: c\n",
		"all.yaml":    crd + "---\n---\napiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\nmetadata: {name: hooks}\n",
	} {
		path := filepath.Join("build", name)
		gomega.NewWithT(t).Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(gomega.Succeed())
		gomega.NewWithT(t).Expect(os.WriteFile(path, []byte(content), 0o700)).To(gomega.Succeed())
	}
}

func TestADescriptorIsReadFromItsOwnDirectory(t *testing.T) {
	g := gomega.NewWithT(t)
	inDescriptorDir(t, descriptorStart+`args: [--port, 9443, "$(port:a) $$(shell)"]
env: {FLAG: true, EMPTY: }
crds: [crds, all.yaml]
webhooks: [all.yaml]
objects: [{apiVersion: v1, kind: Secret, metadata: {name: a}}]
speed: 60
patience: 1m
`)
	programs, err := Load("capv=build/d.yaml")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	command, _ := filepath.Abs("build/manager")
	g.Expect(programs).To(gomega.ConsistOf(gomega.And(
		gomega.HaveField("Command", command), gomega.HaveField("Args", []string{"--port", "9443", "$(port:a) $$(shell)"}), gomega.HaveField("Env", map[string]string{"FLAG": "true", "EMPTY": ""}),
		gomega.HaveField("CRDs", gomega.HaveLen(2)), gomega.HaveField("Webhooks", gomega.HaveLen(1)), gomega.HaveField("Objects", gomega.HaveLen(1)), gomega.HaveField("Speed", 60), gomega.HaveField("Patience", time.Minute),
	)))
	h := &host{program: programs[0], ports: map[string]int{"a": 7}}
	g.Expect(h.expand("$(port:a) $$(shell) $(scaled:5m)")).To(gomega.Equal("7 $(shell) 5s"))

	programs, err = Load("capv=build/manager")
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(programs).To(gomega.ConsistOf(gomega.And(gomega.HaveField("Command", command), gomega.HaveField("Args", gomega.ContainElement("--leader-elect=false")))))
}

func TestMistakesInADescriptorNameTheirLine(t *testing.T) {
	for descriptor, want := range map[string]string{
		"":                                  "d.yaml:1: the file is empty",
		"- a":                               "d.yaml:1: this is not a descriptor",
		"a: b\n\tc":                         "d.yaml:2: not valid YAML: found a tab",
		"formatVersion: 2":                  "d.yaml:1: this release of vrepro reads formatVersion 1",
		"formatVersion: 1\ncomponent: capi": `d.yaml:2: it describes "capi", but was given for "capv"`,

		header:                      `d.yaml:1: give one of "command" and "checkout"`,
		header + "command: ./none":  "d.yaml:3: ./none cannot be run",
		header + "command: manager": "did you mean ./manager?",
		header + "command: [a, b]":  "d.yaml:3: command must be text, not a list",

		descriptorStart + "arg: []":                         `d.yaml:4: unknown field "arg"; did you mean "args"?`,
		descriptorStart + "args: a":                         "d.yaml:4: args must be a list",
		descriptorStart + "args: []\nargs: []":              `d.yaml:5: "args" is already set on line 4`,
		descriptorStart + "args:\n- a\n- $(kubeconfg)":      `d.yaml:6: unknown variable "kubeconfg"; did you mean "kubeconfig"?`,
		descriptorStart + "args: [$(port)]":                 "d.yaml:4: a port needs a name",
		descriptorStart + "args: ['$(scaled:5)']":           "d.yaml:4: scaled needs a duration",
		descriptorStart + "env: {A=B: c}":                   "d.yaml:4: \"A=B\" is no name",
		descriptorStart + "files: {../a: b}":                `d.yaml:4: "../a" is not a path inside`,
		descriptorStart + "ready: http://vcenter.localhost": "d.yaml:4: it must be a URL on 127.0.0.1",
		descriptorStart + "tags: [a]":                       `d.yaml:4: tags need a "checkout"`,
		descriptorStart + "checkout: none":                  "d.yaml:4: lstat",
		descriptorStart + "checkout: .":                     `d.yaml:3: give one of "command" and "checkout"`,
		descriptorStart + "speed: 0":                        "d.yaml:4: speed must be",
		descriptorStart + "patience: 30":                    "d.yaml:4: patience must be",
		descriptorStart + "in: workloads":                   `did you mean "workload"?`,
		descriptorStart + "objects: [{kind: Secret}]":       "d.yaml:4: an object needs",
		descriptorStart + "crds: [none]":                    "d.yaml:4: stat build/none",
		descriptorStart + "crds: [old.yaml]":                "old.yaml:3: a CustomResourceDefinition must have the version v1",
		descriptorStart + "crds: [broken.yaml]":             "broken.yaml: yaml: line 2: found a tab",
		descriptorStart + "webhooks: [crds]":                "d.yaml:4: build/crds holds no WebhookConfiguration",
		descriptorStart + "---\na: b":                       "d.yaml:5: a second YAML document",
	} {
		t.Run(want, func(t *testing.T) {
			inDescriptorDir(t, descriptor)
			_, err := Load("capv=build/d.yaml")
			gomega.NewWithT(t).Expect(err).To(gomega.MatchError(gomega.ContainSubstring(want)))
		})
	}
}

func TestMistakesInNamingARealProgram(t *testing.T) {
	inDescriptorDir(t, descriptorStart)
	for arguments, want := range map[string]string{
		"cavp=build/manager":                   `unknown component "cavp"; did you mean`,
		"capv":                                 "give capv=DIR, capv=BINARY or capv=DESCRIPTOR.yaml",
		"capv=":                                "give capv=DIR, capv=BINARY or capv=DESCRIPTOR.yaml",
		"capv=build/crds":                      "build/crds is no Go checkout",
		"capv=none.yaml":                       "open none.yaml",
		"capv=build/manager capv=build/d.yaml": "capv is given twice",
	} {
		_, err := Load(strings.Fields(arguments)...)
		gomega.NewWithT(t).Expect(err).To(gomega.MatchError(gomega.ContainSubstring(want)), arguments)
	}
}

func TestTheShippedDescriptorsAreValid(t *testing.T) {
	g := gomega.NewWithT(t)
	for file, component := range map[string]string{"descriptors/vm-operator.yaml": "vm-operator", "controller/descriptor.yaml": "capv"} {
		data, err := os.ReadFile(filepath.Join("../../../examples", file))
		g.Expect(err).NotTo(gomega.HaveOccurred())
		// Only the build and the manifests that a user brings are missing.
		_, err = parseDescriptor(filepath.Join(writeCheckout(t, nil), "d.yaml"), data, component)
		g.Expect(strings.Split(err.Error(), "\n")).To(gomega.HaveEach(gomega.HaveSuffix("no such file or directory")), file)
	}
}
