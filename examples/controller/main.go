// Command controller is a very small stand-in for CAPV, which turns VSphereMachines into VMs with govmomi. Built
// with -tags defective, it logs out inside its keep-alive callback. With -tags forgetful, it forgets a requeue.
package main

import (
	"errors"
	"flag"
	"net/http"
	"os"
	"time"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/yaml"
)

func main() {
	if err := run(); err != nil {
		klog.ErrorS(err, "The manager has stopped")
		os.Exit(1)
	}
}

func run() error {
	options := manager.Options{LeaderElectionID: "example-controller", Client: client.Options{Cache: &client.CacheOptions{Unstructured: true}}}
	webhooks, sessions := webhook.Options{Host: "127.0.0.1"}, &sessionCache{}
	// The flags have CAPV's names. controller-runtime adds --kubeconfig.
	flag.BoolVar(&options.LeaderElection, "leader-elect", false, "wait to be the leader")
	flag.StringVar(&options.HealthProbeBindAddress, "health-addr", "127.0.0.1:9440", "where /readyz is served")
	flag.IntVar(&webhooks.Port, "webhook-port", 9443, "where the webhook is served")
	flag.StringVar(&webhooks.CertDir, "webhook-cert-dir", "", "the directory with tls.crt and tls.key")
	flag.BoolVar(&sessions.keepAlive, "enable-keep-alive", true, "keep the vCenter session alive")
	flag.DurationVar(&sessions.interval, "keep-alive-duration", 5*time.Minute, "the time between keep-alive calls")
	metrics := flag.String("diagnostics-address", "0", "where metrics are served, or 0")
	credentials := flag.String("credentials-file", "credentials.yaml", "a YAML file with vCenter's username and password")
	flag.Parse()
	log.SetLogger(klog.Background())

	data, err := os.ReadFile(*credentials)
	if err != nil {
		return err
	}
	if err := yaml.Unmarshal(data, &sessions.account); err != nil {
		return err
	}
	cluster, err := config.GetConfig()
	if err != nil {
		return err
	}
	options.Metrics, options.WebhookServer = server.Options{BindAddress: *metrics}, webhook.NewServer(webhooks)
	mgr, err := manager.New(cluster, options)
	if err != nil {
		return err
	}
	mgr.GetWebhookServer().Register("/validate-vspherevm", &webhook.Admission{Handler: templateGuard{}})
	machines := machineReconciler{mgr.GetClient()}
	err = errors.Join(
		mgr.AddReadyzCheck("vcenter", func(*http.Request) error { return sessions.tried() }),
		builder.ControllerManagedBy(mgr).For(newObject(vsphereMachineKind)).Owns(newObject(vsphereVMKind)).
			Watches(newObject(machineKind), handler.EnqueueRequestsFromMapFunc(infrastructureOf)).Complete(machines),
		builder.ControllerManagedBy(mgr).For(newObject(vsphereClusterKind)).Complete(clusterReconciler{mgr.GetClient(), mgr.GetAPIReader()}),
		builder.ControllerManagedBy(mgr).For(newObject(vsphereVMKind)).Complete(vmReconciler{mgr.GetClient(), mgr.GetAPIReader(), sessions}),
	)
	if err != nil {
		return err
	}
	return mgr.Start(signals.SetupSignalHandler())
}
