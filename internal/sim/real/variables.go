package real

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vrepro/vrepro/internal/loopback"
	"github.com/vrepro/vrepro/internal/sim/vcenter/access"
	"github.com/vrepro/vrepro/internal/suggest"
)

const webhookAddress = "127.0.0.1:$(port:webhook)"

var variableReference = regexp.MustCompile(`\$?\$\([^()]*\)`)

func variables() map[string]func(*host) string {
	return map[string]func(*host) string{
		"kubeconfig":           func(h *host) string { return h.kubeconfigPath(h.cluster) },
		"managementKubeconfig": func(h *host) string { return h.kubeconfigPath(h.bed.Management) },
		"workloadKubeconfig": func(h *host) string {
			if h.cluster == h.bed.Management {
				return h.kubeconfigPath(h.bed.Workloads[0])
			}
			return h.kubeconfigPath(h.cluster)
		},
		"dir":               func(h *host) string { return h.dir },
		"certDir":           (*host).certDir,
		"namespace":         func(h *host) string { return h.component.Namespace },
		"cluster":           func(h *host) string { return h.cluster.Name() },
		"vcenterURL":        func(h *host) string { return h.vcenter.URL().String() },
		"vcenterHost":       func(h *host) string { return h.vcenter.URL().Hostname() },
		"vcenterPort":       func(h *host) string { return h.vcenter.URL().Port() },
		"vcenterUsername":   func(*host) string { return access.ServiceAccount },
		"vcenterPassword":   func(h *host) string { return h.bed.VCenter.Password() + h.passwordSuffix },
		"vcenterThumbprint": func(h *host) string { return h.vcenter.Thumbprint() },
		"vcenterCA":         (*host).vcenterCAPath,
		"cloudConfig":       (*host).cloudConfig,
	}
}

// expandVariables replaces each $(name) and $(name:argument). As in a pod's command, $$( stands for $(.
func expandVariables(text string, value func(name, argument string) (string, error)) (_ string, failed error) {
	expanded := variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		name, argument, _ := strings.Cut(reference[2:len(reference)-1], ":")
		var filled string
		err := checkVariable(name, argument)
		if err == nil {
			filled, err = value(name, argument)
		}
		failed = errors.Join(failed, err)
		return filled
	})
	return expanded, failed
}

func checkVariable(name, argument string) error {
	switch name {
	case "port":
		if argument == "" {
			return errors.New("a port needs a name, as in $(port:health)")
		}
		return nil
	case "scaled":
		if d, err := time.ParseDuration(argument); err != nil || d <= 0 {
			return errors.New("scaled needs a duration, as in $(scaled:5m)")
		}
		return nil
	}
	if variables()[name] != nil && argument != "" {
		return fmt.Errorf("$(%s) takes no argument", name)
	}
	return suggest.Check("variable", name, append(slices.Collect(maps.Keys(variables())), "port", "scaled"))
}

// expand fills in variables. A port keeps its number for as long as the host lives.
func (h *host) expand(text string) (string, error) {
	return expandVariables(text, func(name, argument string) (string, error) {
		switch name {
		case "port":
			port, err := h.port(argument)
			return strconv.Itoa(port), err
		case "scaled":
			d, err := time.ParseDuration(argument)
			return max(time.Millisecond, (d / h.program.speed()).Round(time.Millisecond)).String(), err
		}
		return variables()[name](h), nil
	})
}

// port stays reserved while the process is down between restarts.
func (h *host) port(name string) (int, error) {
	if h.ports[name] == 0 {
		port, reservation, err := loopback.ReservePort()
		if err != nil {
			return 0, err
		}
		h.ports[name], h.reservations = port, append(h.reservations, reservation)
	}
	return h.ports[name], nil
}

func checkLoopbackURL(address string) error {
	if parsed, err := url.Parse(address); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() != "127.0.0.1" {
		return errors.New("it must be a URL on 127.0.0.1, such as http://127.0.0.1:$(port:health)/readyz")
	}
	return nil
}
