package guest

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const outputLog = "/var/log/cloud-init-output.log"

type cloudConfig struct {
	WriteFiles []struct {
		Path    string `json:"path"`
		Content string `json:"content"`
	} `json:"write_files"`
	Mounts   [][]string `json:"mounts"`
	Commands []string   `json:"runcmd"`
}

// firstBoot is one run of cloud-init.
type firstBoot struct {
	Files files
	// Node is set once kubeadm has run.
	Node *nodeConfig
	// join is the part of kubeadm that needs the network, and joinErr how it failed.
	join    func(*nodeConfig, files) error
	joinErr error
}

func runCloudInit(userData []byte, join func(*nodeConfig, files) error) (boot firstBoot) {
	boot = firstBoot{Files: files{}, join: join}
	// The result outlives its world, and must not keep it in memory.
	defer func() { boot.join = nil }()
	boot.print("Cloud-init running 'init'")
	var config cloudConfig
	if err := yaml.Unmarshal(userData, &config); err != nil {
		boot.print("util.py[WARNING]: Failed loading yaml blob. " + err.Error())
		return boot
	}
	for _, file := range config.WriteFiles {
		boot.Files[file.Path] = file.Content
	}
	for _, mount := range config.Mounts {
		boot.Files["/etc/fstab"] += strings.Join(mount, "\t") + "\n"
	}
	boot.Files.reloadDaemon()
	boot.print("Cloud-init running 'modules:final'")
	if !boot.runScript(config.Commands) {
		boot.print("cc_scripts_user.py[WARNING]: Failed to run module scripts_user (scripts in /var/lib/cloud/instance/scripts)")
	}
	boot.print("Cloud-init finished")
	return boot
}

func (b *firstBoot) print(line string) { b.Files[outputLog] += line + "\n" }

// runScript reports the shell's exit status: the last command's, or under "set -e" the first failure's.
func (b *firstBoot) runScript(commands []string) (ok bool) {
	ok, stopOnError := true, false
	for _, command := range commands {
		words := strings.Fields(command)
		var err error
		switch {
		case len(words) < 2:
		case words[0] == "set":
			stopOnError = stopOnError || strings.HasPrefix(words[1], "-") && strings.Contains(words[1], "e")
		case substitution.MatchString(command):
			b.substitute(substitution.FindStringSubmatch(command)[1:])
		case path.Base(words[0]) == "machineadm":
			err = b.withConfig(words, b.machineadm)
		case path.Base(words[0]) == "kubeadm":
			err = b.withConfig(words, b.kubeadm)
		}
		if ok = err == nil; !ok {
			b.print(err.Error())
			if stopOnError {
				break
			}
		}
	}
	return ok
}

// substitution matches `sed -i 's#OLD#NEW#' FILE`, alone or under `if [ -f GUARD ]`.
var substitution = regexp.MustCompile(`^(?:if \[ -f (\S+) \]; then )?sed -i 's#([^#]+)#([^#]*)#g?' ([^\s;]+)(?:; fi)?$`)

// substitute takes OLD for plain text.
func (b *firstBoot) substitute(parts []string) {
	guard, old, replacement, file := parts[0], parts[1], parts[2], parts[3]
	if b.Files[file] != "" && (guard == "" || b.Files[guard] != "") {
		b.Files[file] = strings.ReplaceAll(b.Files[file], old, replacement)
	}
}

func (b *firstBoot) withConfig(words []string, run func(config string) error) error {
	i := slices.Index(words, "--config") + 1
	if i == 0 || i == len(words) {
		return errors.New(words[0] + ": --config is required")
	}
	config, ok := b.Files[words[i]]
	if !ok {
		return fmt.Errorf("%s: open %s: no such file or directory", words[0], words[i])
	}
	return run(config)
}

func (b *firstBoot) machineadm(config string) error {
	var volumes []struct {
		Name      string `json:"name"`
		MountPath string `json:"mountPath"`
	}
	if err := yaml.Unmarshal([]byte(config), &volumes); err != nil {
		return fmt.Errorf("error reading the configuration: %w", err)
	}
	for _, volume := range volumes {
		unit := mountUnitName(volume.MountPath)
		b.Files[path.Join(vendorDir, unit)] = mountUnit("LABEL="+volume.Name, volume.MountPath)
		if err := b.Files.enable(unit); err != nil {
			return fmt.Errorf("error applying: error applying task %s: unit with key %s could not be enabled\n%w", unit, unit, err)
		}
	}
	return nil
}
