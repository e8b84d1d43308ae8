package evidence_test

import (
	"strings"
	"testing"
	"time"

	"github.com/vrepro/vrepro/tools/detect"
	"github.com/vrepro/vrepro/tools/evidence"
)

// The fixture was collected from the vcenter-disconnect lab. Never write it again: customers hold bundles like it.
func TestAVersion1BundleStaysReadable(t *testing.T) {
	e, err := evidence.Read(t.Context(), []string{"testdata/bundle-v1.tar.gz"}, evidence.ReadOptions{})
	must(t, err)
	if summary := e.Summary(); summary.Now.Format(time.DateTime) != "2026-12-25 04:55:25" || len(summary.Warnings) > 0 {
		t.Errorf("now is %s, with the warnings %q", summary.Now, summary.Warnings)
	}
	for _, want := range []string{" virtualmachines=0 ", " clustervirtualmachineimages=0? ", "; prod/shop: nodes=3 "} {
		if got := outline(e); !strings.Contains(got, want) {
			t.Errorf("got %s, want %q in it", got, want)
		}
	}
	if s := open(e); !s.VCenter.VMs.Collected || len(s.VCenter.VMs.Items) != 3 || s.VCenter.VMs.Items[0].Origin.Line < 2 || s.NowIsLowerBound {
		t.Errorf("got the VMs %+v, and now from %s", s.VCenter.VMs, s.NowSource)
	}
	if verdict := detect.Run(e).Verdict("vcenter-disconnect"); verdict != detect.Found {
		t.Errorf("the verdict is %s", verdict)
	}
}
