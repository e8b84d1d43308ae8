# yaml-language-server: $schema=../../scenarios/scenario.schema.json
formatVersion: 1
name: no-back-off-on-reset
title: CAPV retries every second for as long as vCenter resets its connections
story:
  trigger: vCenter, or something on the way to it, resets each connection. It needs a real CAPV.
  symptoms: The error has the socket's local port, so each retry changes the status, which starts the next retry.

world:
  flavour: tkg
  clusters: [{name: shop, namespace: prod, version: v1.33.1, controlPlane: {replicas: 1}}]

params:
  condition: reset
  retries: >-
    logs.filter(l, l.component == 'capv' && now - l.at < duration('1m') &&
      l.text.contains('Reconciler error') && l.text.contains('controller="vspherecluster"')).size()

sequences:
  outage:
  - link: {client: capv, condition: $(condition)}
  - patch: {resource: vsphereclusters, merge: {metadata: {labels: {touched: "true"}}}}
  - advance: 2m

arms:
- kind: control # A 503 has the same text each time.
  params: {condition: unavailable}
  steps: [outage, expect: {that: {it backs off: "$(retries) < 5"}}]
- kind: reproduce
  params: {condition: reset}
  steps: [outage, expect: {that: {it does not back off: "$(retries) >= 40"}}]
