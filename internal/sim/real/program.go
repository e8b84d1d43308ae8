// Package real runs a real program in place of a component's fake.
//
// [Load] reads what a user asks for into a [Program], and [Provision] builds or fetches it. A world's [Runner] then
// gives it a host in each cluster: a directory, ports, a proxy to each API server and a link to vCenter. A program
// that vrepro builds runs in lockstep with the world's clock. For any other, that clock is paced by the wall clock.
package real

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/fixtures"
	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes"
)

// Program is a program that runs in place of a component's fake. docs/real.md lists the $(variables) that Args, Env,
// Files, Ready and Objects may use.
type Program struct {
	Component string
	// In is "management", or "workload" for every workload cluster. The default is wherever the component runs.
	In string
	// Command is an absolute path. A built-in or a checkout has none until it is provisioned.
	Command string
	Args    []string
	// Env is added to the few variables that the harness sets. Nothing but PATH comes from the harness's own.
	Env map[string]string
	// Files are written to the process's directory, by name, before each start.
	Files map[string]string
	// Ready is a URL on 127.0.0.1 that answers 200 once the process is ready.
	Ready string
	// CRDs are added, or replace the world's own.
	CRDs []*apiextensionsv1.CustomResourceDefinition
	// Webhooks are configurations that replace the fake's, and are led to $(port:webhook).
	Webhooks []client.Object
	// Objects are YAML manifests that are created at the takeover, unless they exist.
	Objects []string
	// Speed is how many times shorter a wait is on the wall clock. The default is 120. Neither it nor Patience applies
	// to a program that vrepro builds, which runs on the world's clock.
	Speed int
	// Patience is the most wall time that Speed asks of one wait, and the wall time that Await adds. The default
	// is 30 seconds.
	Patience time.Duration
	// Version is shown in results.
	Version string
	// Incidental says that it came with another program, so that an arm may pass without giving it any work.
	Incidental bool
	// AnyRelease lets it stand in for an old release too, in arms that a correct build would fail.
	AnyRelease bool
	// Argument is what Load read it from, for the command that replays a run.
	Argument string

	// provision returns the Command of a built-in or a checkout.
	provision func(ctx context.Context, progress io.Writer) (string, error)
	// onWorldClock says that provision builds it for the world's clock. Otherwise it also gets wallClockArgs.
	onWorldClock  bool
	wallClockArgs []string
	// guessedArgs says that Args are only passed if the program has such flags.
	guessedArgs bool
	// worldArgs adds those that depend on where it runs.
	worldArgs func(*host) ([]string, error)
	// beside starts the fakes that run next to the process. On the wall clock, wallClockBeside replaces it if it is set.
	beside, wallClockBeside func(*component.Env)
	// accountByServer says that it reads a Secret's account from the keys SERVER.username and SERVER.password.
	accountByServer bool
	// busy is asked when all else says that the process is quiet.
	busy func(ctx context.Context, h *host) bool
	// timers names the timers that are running on the wall clock, with their lengths. The clock does not jump meanwhile.
	timers func(*component.Env) map[string]time.Duration
	// shortestJump is for a world that also has processes on the wall clock, where each jump is published.
	shortestJump func(*component.Env) time.Duration
	// unfit is WhyUnfit.
	unfit func(fixtures.World) string
}

// OnWorldClock reports whether its timers run in virtual time.
func (p Program) OnWorldClock() bool { return p.onWorldClock }

func (p Program) speed() time.Duration {
	if p.onWorldClock {
		return 1
	}
	return time.Duration(cmp.Or(p.Speed, 120))
}

func (p Program) patience() time.Duration { return cmp.Or(p.Patience, 30*time.Second) }

// RunsIn reports whether a world of the flavour has the component, in the clusters that In names.
func (p Program) RunsIn(flavour fixtures.Flavour) bool {
	named := func(c component.Component) bool { return c.Name == p.Component }
	return p.In != component.WorkloadName && slices.ContainsFunc(fakes.Management(flavour), named) ||
		p.In != component.ManagementName && slices.ContainsFunc(fakes.Workload(flavour), named)
}

// Provision builds or fetches the checkouts and built-ins among them, and sets their Command.
func Provision(ctx context.Context, programs []Program, progress io.Writer) (err error) {
	for i, p := range programs {
		switch {
		case p.Command != "":
		case p.provision == nil:
			return fmt.Errorf("the real %s has no command", p.Component)
		default:
			if programs[i].Command, err = p.provision(ctx, progress); err == nil && p.guessedArgs {
				err = programs[i].dropUnknownFlags(ctx)
			}
			if err != nil {
				return fmt.Errorf("provisioning the real %s: %w", p.Component, err)
			}
		}
	}
	return nil
}

// Report is what a real program has done in one cluster.
type Report struct {
	Component string `json:"component"`
	Cluster   string `json:"cluster"`
	Command   string `json:"command"`
	Version   string `json:"version,omitempty"`
	// Release is the one that it stands in for.
	Release string `json:"release"`
	// Partial says that the component's fake still runs in another cluster.
	Partial bool `json:"partial,omitempty"`
	// WorldClock says that its timers ran in virtual time.
	WorldClock bool `json:"worldClock,omitempty"`
	Starts     int  `json:"starts"`
	// Requests reached an API server, and Writes are among them. Calls reached its link to vCenter.
	Requests int `json:"requests"`
	Writes   int `json:"writes"`
	Calls    int `json:"calls"`
	// FailedRequests met a fault on a link to an API server, by cluster.
	FailedRequests map[string]int `json:"failedRequests,omitempty"`
	// Crashes are its exits of its own, each with the end of its output.
	Crashes []string `json:"crashes,omitempty"`
	// Lacking is what it asked for, and the world does not have.
	Lacking []string `json:"lacking,omitempty"`
	// Errors are the last that it logged, and Blocked is where its goroutines wait. Quit sets both.
	Errors  []string `json:"errors,omitempty"`
	Blocked []string `json:"blocked,omitempty"`
}

// WhyUnfit says what a world needs of the component that this program lacks. It is empty if there is nothing.
func (p Program) WhyUnfit(world fixtures.World) string {
	if p.unfit == nil {
		return ""
	}
	return p.unfit(world)
}
