package example_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/vrepro/vrepro/sim"
	"github.com/vrepro/vrepro/suites/example/workspace"
	"github.com/vrepro/vrepro/suites/match"
)

var _ = DescribeTable("a kubebuilder reconciler", func(ctx context.Context, fixed bool, lag time.Duration, outcome string) {
	scheme := runtime.NewScheme()
	Expect(clientgoscheme.AddToScheme(scheme)).To(Succeed())
	Expect(workspace.AddToScheme(scheme)).To(Succeed())
	Expect(world.AddController(ctx, sim.Controller{
		Name: "workspaces", Scheme: scheme, CRDPaths: []string{"workspace/crd.yaml"},
		// This is the part of your main.go between NewManager and Start.
		Setup: func(mgr ctrl.Manager, r sim.Runtime) error {
			return (&workspace.Reconciler{
				Client: mgr.GetClient(), Recorder: mgr.GetEventRecorder("workspaces"), Clock: r.Clock, FixedNames: fixed,
			}).SetupWithManager(mgr)
		},
	})).To(Succeed())
	Expect(world.SetCacheLag("workspaces", sim.CacheLag{Resource: "configmaps", By: lag})).To(Succeed())

	management, err := world.Client(sim.Management)
	Expect(err).NotTo(HaveOccurred())
	Expect(management.Create(ctx, &workspace.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: "ada"}})).To(Succeed())

	Expect(world).To(match.Reach("objects('management', 'workspaces').exists(w, w.status.phase == 'Ready')", time.Minute))
	Expect(world).To(match.Keep(outcome, time.Hour))
	Expect(world).To(match.Reach("objects('management', 'workspaces').size() == 0", 23*time.Hour))
},
	Entry("looks right while its cache is current", false, time.Duration(0), "created.configmaps.size() == 1"),
	// Its own status update wakes it again, before its cache has the first ConfigMap.
	Entry("creates a duplicate when its cache lags", false, 5*time.Second, "created.configmaps.size() == 2"),
	Entry("does not, once it names the ConfigMap itself", true, 5*time.Second, "created.configmaps.size() == 1"),
)
