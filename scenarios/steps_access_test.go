package scenarios

import (
	"strings"
	"testing"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"

	"github.com/vrepro/vrepro/internal/sim"
)

func TestAccessMistakesAreRefused(t *testing.T) {
	for step, want := range map[string]string{
		"callFault: {method: PowerOnVM, effect: fail}":                           `did you mean "PowerOnVM_Task"?`,
		"callFault: {method: Login, effect: fial}":                               `unknown effect "fial"; did you mean "fail"?`,
		"callFault: {method: Login, effect: fail, fault: NoPermision}":           `did you mean "NoPermission"?`,
		"callFault: {method: Login, effect: fail, client: capvv}":                `did you mean "capv"?`,
		"callFault: {method: Login, effect: fail-task}":                          "Login starts no task",
		"callFault: {method: Destroy_Task, effect: empty}":                       "cannot be empty",
		"callFault: {method: Login, effect: empty, message: text}":               `take a "fault" or a "message"`,
		"callFault: {method: Login, effect: slow-task, delay: 1m}":               "Login starts no task",
		"callFault: {method: CloneVM_Task, effect: slow-task}":                   "go together",
		"callFault: {method: Login, effect: delay}":                              "go together",
		"callFault: {method: Login, effect: delay, delay: 1m, client: operator}": "cannot be delayed",
		"callFault: {method: Login, effect: fail, status: 200}":                  "must be an HTTP error",
		"callFault: {method: Login, effect: fail, status: 503, fault: NotFound}": `without a "fault"`,
		"callFault: {method: Login, effect: fail, times: 0}":                     "must be at least 1",
		"callFault: {method: Login, effect: fail, for: 0s}":                      "must be longer than 0s",
		"callFault: {method: Login, effect: fail, skip: -1}":                     "cannot be negative",
		"callFault: {method: FETCH /rest/com/vmware/cis/session, effect: fail}":  "unknown REST call",
		`changePassword: ""`:                              "cannot be empty",
		"lockoutPolicy: {failures: -1}":                   "cannot be negative",
		"denyPrivilege: Session.ValidateSession":          `did you mean "Sessions.ValidateSession"?`,
		"grantPrivilege: VirtualMachine.Interact.Poweron": `did you mean "VirtualMachine.Interact.PowerOn"?`,
		"endSessions: {client: capvv}":                    `did you mean "capv"?`,
		"endSessions: {api: REST}":                        `did you mean "rest"?`,
		"limitSessions: {max: -1}":                        "cannot be negative",
		"limitSessions: {}":                               `needs the field "max"`,
		"vcenterCertificate: expired":                     `did you mean "expire"?`,
	} {
		_, err := Parse("small.yaml", []byte(strings.Replace(small, "advance: 1m", step, 1)), nil)
		if err == nil || !strings.Contains(err.Error(), "small.yaml:11: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want line 11 and %q", step, err, want)
		}
	}
}

const accessWorld = `formatVersion: 1
name: access
world: {flavour: tkg, clusters: [{name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}, pools: [{name: md-0, replicas: 1}]}]}
sequences:
  poke:
  - advance: 1s
  - remember: {stamp: string(now)}
  - patch: {resource: vsphereclusters, merge: {metadata: {annotations: {example.com/poke: $(stamp)}}}}
  available: [poke, expect: {that: {CAPV has a session: "vsphereclusters[0].condition('VCenterAvailable').status == 'True'"}}]
arms: [{kind: control, steps: [available]}]
`

// openAccessWorld returns a world, and a function that plays steps on it.
func openAccessWorld(t *testing.T) (*sim.World, func(steps string)) {
	t.Helper()
	s, err := Parse("access.yaml", []byte(accessWorld), nil)
	if err != nil {
		t.Fatal(err)
	}
	opened, err := s.Open(t.Context(), sharedPool(t), "control", RunOptions{Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(opened.World.Close)
	return opened.World, func(steps string) {
		t.Helper()
		if result, err := opened.Inject(t.Context(), "steps", []byte(steps), false); err != nil || result.Failure != nil {
			t.Fatalf("%s\n%v %+v", steps, err, result.Failure)
		}
	}
}

func loginAsOperator(t *testing.T, world *sim.World) *vim25.Client {
	t.Helper()
	transport := soap.NewClient(world.VCenter().URL(), false)
	transport.DefaultTransport().TLSClientConfig.RootCAs = world.VCenter().RootCAs()
	t.Cleanup(transport.CloseIdleConnections)
	client, err := vim25.NewClient(t.Context(), transport)
	if err == nil {
		err = session.NewManager(client).Login(t.Context(), world.VCenter().URL().User)
	}
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestAccessStepsShutOutCAPVAndSpareTheOperator(t *testing.T) {
	t.Parallel()
	world, play := openAccessWorld(t)
	for _, tc := range []struct{ cause, message, cure string }{
		{"callFault: {method: '*', effect: fail, fault: HostCommunication, message: no route, name: all}", "ServerFaultCode: no route", "clearCallFaults: {name: all}"},
		{"callFault: {method: POST /rest/*, client: capv, effect: fail, status: 502, for: 1m}", "tags manager", "advance: 1m"},
		{"restartVCenter: {downFor: 5m}", "503 Service Unavailable", "advance: 5m"},
		{"endSessions: {}, limitSessions: {max: 1}",
			"503 Service Unavailable", "limitSessions: {max: 0}"},
		{"changePassword: other, endSessions: {client: capv}", "incorrect user name or password", "changePassword: initial-password"},
		{"lockoutPolicy: {failures: 1}, changePassword: other, endSessions: {api: rest}, poke, changePassword: initial-password",
			"incorrect user name or password", "unlockAccount: {}"},
		{"vcenterCertificate: expire", "certificate has expired", "patch: {resource: vsphereclusters, merge: {spec: {thumbprint: null}}}"},
		{"vcenterCertificate: replace, remember: {sha: vcenter.thumbprintSHA256}, patch: {resource: vsphereclusters, merge: {spec: {thumbprint: $(sha)}}}, " +
			"endSessions: {}, available, vcenterCertificate: replace", "thumbprint does not match",
			"remember: {sha: vcenter.thumbprint}, patch: {resource: vsphereclusters, merge: {spec: {thumbprint: $(sha)}}}"},
		{"patch: {resource: secrets, name: capv-manager-bootstrap-credentials, merge: {stringData: {password: stale}}}, restart: capv, available, " +
			"patch: {resource: vsphereclusters, merge: {spec: {identityRef: null}}}", "incorrect user name or password",
			"patch: {resource: secrets, name: capv-manager-bootstrap-credentials, merge: {stringData: {password: initial-password}}}, unlockAccount: {}, restart: capv"},
	} {
		play("[" + tc.cause + `, poke, expect: {that: {CAPV says why: "vsphereclusters[0].says('` + tc.message + `')"}}]`)
		if _, err := methods.GetCurrentTime(t.Context(), loginAsOperator(t, world)); err != nil {
			t.Errorf("after %s, the operator gets %v", tc.cause, err)
		}
		play("[" + tc.cure + ", available, lockoutPolicy: {failures: 0}]")
	}
}

func TestCallFaultsAndPrivileges(t *testing.T) {
	t.Parallel()
	world, play := openAccessWorld(t)
	play(`
- remember: {worker: "machines.filter(m, m.label('cluster.x-k8s.io/deployment-name') != '')[0].name()"}
- callFault: {method: PowerOffVM_Task, target: shop-md-*, client: operator, effect: fail-task, fault: TaskInProgress, times: 1}
- {powerOff: $(worker), fails: Another task is already in progress}
- callFault: {method: PowerOffVM_Task, client: operator, effect: lose-reply, times: 1}
- denyPrivilege: VirtualMachine.Interact.PowerOn
- {powerOff: $(worker), fails: EOF}
- expect: {within: 11m, that: {CAPV may not power it on: "vspherevms.exists(v, v.says('Permission to perform this operation was denied'))"}}
- callFault: {method: PowerOnVM_Task, client: capv, effect: delay, delay: 7m}
- grantPrivilege: VirtualMachine.Interact.PowerOn
- awaitCall: {client: capv, method: PowerOnVM_Task, within: 1m}
- remember: {asked: now}
- expect: {within: 10m, that: {the call arrives late: "vcenter.vms.exists(vm, vm.name == worker && vm.poweredOn) && now - asked == duration('7m')"}}
- callFault: {method: FindByInventoryPath, target: photon-*, client: operator, effect: empty, skip: 1}
`)
	search := object.NewSearchIndex(loginAsOperator(t, world))
	for _, exists := range []bool{true, false} {
		if found, err := search.FindByInventoryPath(t.Context(), "/dc0/vm/photon-kube-v1.33.1"); err != nil || (found != nil) != exists {
			t.Errorf("found %v and %v, want one: %t", found, err, exists)
		}
	}
}

func TestTheCloudProviderRereadsItsAccountButNotItsThumbprint(t *testing.T) {
	t.Parallel()
	_, play := openAccessWorld(t)
	play(`
- changePassword: other
- vcenterCertificate: replace
- remember: {sha: vcenter.thumbprint}
- patch: {resource: secrets, name: shop, merge: {stringData: {password: other}}}
- patch: {in: workload, resource: secrets, name: cloud-provider-vsphere-credentials, merge: {stringData: {thumbprint: $(sha)}}}
- remember: {worker: "machines.filter(m, m.label('cluster.x-k8s.io/deployment-name') != '')[0].name()"}
- powerOff: $(worker)
- expect: {within: 10m, logs: [{from: cloud-provider@v1.34.0, text: thumbprint does not match, times: 3}]}
- restart: cloud-provider
- expect: {within: 5m, logs: [{from: cloud-provider@v1.34.0, text: incorrect user name or password}]}
- expect: {that: {it has found nothing so far: "!vcenter.calls.exists(c, c.client == 'cloud-provider' && c.method == 'FindByUuid' && c.outcome == 'ok')"}}
- patch: {in: workload, resource: secrets, name: cloud-provider-vsphere-credentials, merge: {stringData: {password: other}}}
- expect:
    within: 3m
    that: {it finds the VM again: "vcenter.calls.exists(c, c.client == 'cloud-provider' && c.method == 'FindByUuid' && c.outcome == 'ok')"}
- patch: {resource: vspherevms, name: $(worker), merge: {spec: {thumbprint: $(sha)}}}
- release: {capv: v1.5.6}
- {patch: {resource: vspherevms, name: $(worker), merge: {spec: {thumbprint: other}}}, fails: "spec: Forbidden: cannot be modified"}
`)
}
