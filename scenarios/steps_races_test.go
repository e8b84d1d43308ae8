package scenarios

import "testing"

func TestMistakesInRaceSteps(t *testing.T) {
	mustRefuseSteps(t, map[string]string{
		"hold: capi/machinset":                                          `did you mean "machineset"?`,
		"hold: capi/":                                                   `unknown capi controller ""`,
		"resume: capw/vspherevm":                                        `unknown tkg component "capw"`,
		"crash: {component: capv/vspherevn}":                            `did you mean "vspherevm"?`,
		"link: {client: capi/topology/clustr, condition: hang}":         `did you mean "topology/cluster"?`,
		"cacheLag: {component: capi/machineset, by: 1s}":                "share one cache",
		"cacheLag: {component: capi, resource: machine, by: 1s}":        `did you mean "machines"?`,
		"cacheLag: {component: capi, by: -1s}":                          "must be a duration",
		"pauseReconcile: {component: capi, before: {verb: remove}}":     `unknown verb "remove"`,
		"pauseReconcile: {component: capi, before: {resource: events}}": "does not hold up",
	})
}

func TestRaceSteps(t *testing.T) {
	const lagged = `
- cacheLag: {component: capi, resource: machines, by: 1m}
- cacheLag: {component: capv, by: 2s}
- scale: {pool: md-0, by: 1}
- expect: {within: 30s, that: {a Machine is created: size(machines) == 3}}
- expect: {holdsFor: 50s, that: {"it is not seen, nor made again": "size(machines) == 3 && machines.exists(m, !has(m.status))"}}
- cacheLag: {component: capi, by: 0}
- expect: {within: 20m, that: {it joins: healthy}}
- cacheLag: {component: capv, by: 0}
`
	const held = `
- hold: capi/machineset
- scale: {pool: md-0, by: -1}
- expect: {within: 1m, holdsFor: 2m, that: {only the other controllers act: "machinesets.all(s, s.spec.replicas == 1) && !machines.exists(m, m.deleting())"}}
- link: {client: capi/machineset, to: management, condition: refuse}
- resume: capi/machineset
- expect: {holdsFor: 1m, that: {its delete fails: "!machines.exists(m, m.deleting())"}, logs: [{from: capi@v1.14.2, text: connection refused}]}
- link: {client: capv/vspherevm, condition: unavailable}
- link: {client: capi, to: management, condition: healthy}
- expect: {within: 10m, holdsFor: 1m, that: {the VM cannot go: "vspherevms.exists(v, v.deleting())"}}
- link: {client: capv/vspherevm, condition: healthy}
- expect: {within: 30m, that: {it goes: healthy}}
`
	const paused = `
- pauseReconcile: {component: capi/machineset, before: {resource: machines, verb: create}}
- scale: {pool: md-0, by: 1}
- expect: {holdsFor: 1m, that: {the Machine is not created yet: size(machines) == 2}}
- scale: {pool: md-0, by: -1}
- expect: {within: 1m, that: {it is no longer wanted: "machinesets.all(s, s.spec.replicas == 1)"}}
- resume: capi/machineset
- expect: {that: {the old decision is carried out and undoes nothing: "size(machines) == 3 && machinesets.all(s, s.spec.replicas == 1)"}}
- crash: {component: capi/machineset}
- expect: {within: 1m, that: {its next write ends the process: "pods.exists(p, p.name().startsWith('capi-controller') && p.condition('Ready').status == 'False')"}}
- expect: {within: 30m, that: {it settles: healthy}}
`
	if first, again := playInOneWorld(t, lagged, held, paused), playInOneWorld(t, lagged, held, paused); first != again {
		t.Errorf("one seed gave the traces %s and %s", first, again)
	}
}
