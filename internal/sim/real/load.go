package real

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/binaries"
	"github.com/vrepro/vrepro/internal/config"
	"github.com/vrepro/vrepro/internal/sim/fakes"
	"github.com/vrepro/vrepro/internal/suggest"
)

// Load reads arguments of the form COMPONENT, COMPONENT=DIR, COMPONENT=BINARY or COMPONENT=DESCRIPTOR.yaml. It
// starts and builds nothing. A built-in may bring other components with it.
func Load(arguments ...string) (programs []Program, err error) {
	var asked []string
	var brought []Program
	for _, argument := range arguments {
		loaded, err := load(argument)
		if err != nil {
			return nil, err
		}
		if slices.Contains(asked, loaded[0].Component) {
			return nil, fmt.Errorf("%s is given twice", loaded[0].Component)
		}
		for i := range loaded {
			loaded[i].Incidental = i > 0
		}
		loaded[0].Argument = argument
		asked, programs, brought = append(asked, loaded[0].Component), append(programs, loaded[0]), append(brought, loaded[1:]...)
	}
	return append(programs, slices.DeleteFunc(brought, func(p Program) bool { return slices.Contains(asked, p.Component) })...), nil
}

func componentNames() (names []string) {
	for _, flavour := range []fixtures.Flavour{fixtures.TKG, fixtures.Supervisor, fixtures.Plain} {
		for _, c := range slices.Concat(fakes.Management(flavour), fakes.Workload(flavour)) {
			names = append(names, c.Name)
		}
	}
	return names
}

func load(argument string) ([]Program, error) {
	name, path, given := strings.Cut(argument, "=")
	if err := suggest.Check("component", name, componentNames()); err != nil {
		return nil, err
	}
	builtIn := builtIns()[name]
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case !given && builtIn != nil:
		return builtIn(), nil
	case path == "":
		return nil, fmt.Errorf("give %[1]s=DIR, %[1]s=BINARY or %[1]s=DESCRIPTOR.yaml; only these are built in: %v", name, slices.Sorted(maps.Keys(builtIns())))
	case extension == ".yaml" || extension == ".yml":
		data, err := config.ReadFile(path)
		if err != nil {
			return nil, err
		}
		p, err := parseDescriptor(path, data, name)
		return []Program{p}, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		checkout, err := binaries.FindCheckout(path)
		if err == nil {
			err = checkServed(checkout)
		}
		if err != nil {
			return nil, err
		}
		return fromCheckout(name, checkout)
	}
	command, err := findCommand(".", path)
	switch {
	case err != nil:
		return nil, err
	case builtIn != nil:
		programs := builtIn()
		programs[0].Command, programs[0].Version, programs[0].onWorldClock = command, "", false
		return programs, nil
	case name == "cloud-provider":
		p := cloudProvider()
		p.Command = command
		return []Program{p}, nil
	case name == "capv":
		return []Program{capvBinary(command)}, nil
	}
	return []Program{{Component: name, Command: command}}, nil
}

// findCommand returns the absolute path of a program. As in a shell, a bare name is looked up on PATH.
func findCommand(dir, name string) (string, error) {
	path := name
	if strings.ContainsRune(name, filepath.Separator) && !filepath.IsAbs(name) {
		var err error
		if path, err = filepath.Abs(filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	found, err := exec.LookPath(path)
	if failed, ok := errors.AsType[*exec.Error](err); ok {
		if _, missing := os.Stat(filepath.Join(dir, name)); missing == nil && !strings.ContainsRune(name, filepath.Separator) {
			return "", fmt.Errorf("%[1]s is not on PATH; did you mean ./%[1]s?", name)
		}
		return "", fmt.Errorf("%s cannot be run: %w", name, failed.Err)
	}
	return found, err
}
