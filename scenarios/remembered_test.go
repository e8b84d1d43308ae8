package scenarios

import (
	"strings"
	"testing"
)

func TestStepsUseRememberedValues(t *testing.T) {
	t.Parallel()
	s := mustParse(t, strings.Replace(small, "advance: 1m", `remember:
      worker: "machines.filter(m, m.name().contains('-md-'))[0].name()"
      labels: "{'a': 'b'}"
      count: "workload.nodes.size()"
      quoted: '"say \"hi\""'
  - create:
      object:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: note-$(count)}
        data: {$(worker): $(quoted), text: "$(quoted) to $(worker)", kept: $$(worker)}
  - patch: {resource: machines, name: $(worker), merge: {metadata: {labels: $(labels)}, spec: {minReadySeconds: $(count)}}}
  - expect:
      that:
        whole values keep their types: machines.filter(m, m.label('a') == 'b' && m.spec.minReadySeconds == 2).map(m, m.name()) == [worker]
        text is filled in: >-
          configmaps.exists(c, c.name() == 'note-2' &&
            c.data == {worker: quoted, 'text': quoted + ' to ' + worker, 'kept': '$' + '(worker)'})`, 1), nil)
	if result := mustRun(t, s, "control", RunOptions{Seed: 3}); !result.Passed {
		t.Error(result)
	}

	early := mustParse(t, strings.Replace(small, "advance: 1m", "powerOff: $(later)\n  - remember: {later: '1'}", 1), nil)
	if result := mustRun(t, early, "control", RunOptions{Seed: 3}); result.Passed || !strings.Contains(result.Failure.Found, "later has not been remembered yet") {
		t.Error(result)
	}

	_, err := Parse("f.yaml", []byte(strings.Replace(small, "advance: 1m", "remember: {wait: '1'}\n  - advance: $(wait)", 1)), nil)
	if err == nil || !strings.Contains(err.Error(), `f.yaml:12: advance must be a duration`) || !strings.Contains(err.Error(), `not "$(wait)"`) {
		t.Errorf("got %v", err)
	}
}
