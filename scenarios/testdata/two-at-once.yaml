formatVersion: 1
name: two-at-once
title: CAPV deadlocks while a disruption budget holds up a drain
detector: vcenter-disconnect

world:
  flavour: tkg
  releases: {capv: v1.5.3}
  clusters:
  - name: shop
    namespace: prod
    version: v1.33.1
    controlPlane: {replicas: 1}
    pools: [{name: md-0, replicas: 1}]
    workloads: [{kind: Deployment, name: web, replicas: 1, disruptionBudget: {minAvailable: 1}}]

sequences:
  both:
  - link: {client: capv, condition: refuse}
  - awaitCall: {client: capv, method: CurrentTime, within: 6m}
  - awaitCall: {client: capv, method: SessionIsActive, within: 11m}
  - advance: 1m
  - link: {client: capv, condition: healthy}
  - remember: {victim: "workload.pods.filter(p, p.label('app') == 'web')[0].spec.nodeName"}
  - delete: {resource: machines, name: $(victim)}
  - scale: {pool: md-0, by: 1}
  - advance: 1h
  - detect: {verdict: found, also: [pdb-blocks-drain]}

arms:
- kind: repair
  name: restart-capv
  also: [pdb-blocks-drain]
  steps:
  - both
  - fix: {}
  - expect:
      within: 15m
      holdsFor: 15m
      that:
        the new Machines run: machines.all(m, m.name() == victim || m.status.phase == 'Running')
        the drain is still blocked: machines.exists(m, m.name() == victim && m.condition('Deleting').reason == 'DrainingNode')
- kind: wrong-fix
  name: remove-the-budget
  steps:
  - both
  - delete: {in: workload, resource: poddisruptionbudgets, name: web}
  - expect:
      within: 15m
      holdsFor: 15m
      that:
        the drain has ended: machines.exists(m, m.name() == victim && m.condition('Deleting').reason == 'WaitingForInfrastructureDeletion')
        vCenter still gets no task: vcenter.tasks.size() == 0
