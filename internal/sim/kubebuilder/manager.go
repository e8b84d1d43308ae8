package kubebuilder

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/vrepro/vrepro/internal/sim/component"
)

// manager lasts for one life of a component.
type manager struct {
	env *component.Env
	// life ends with the component.
	life        context.Context
	cache       *cache
	client      client.Client
	controllers []*controller
	// webhooks is nil unless somebody has asked for it.
	webhooks webhook.Server
}

// Start hands setup a manager, and runs the controllers that it adds for as long as the component lives.
func Start(env *component.Env, scheme *runtime.Scheme, setup func(ctrlmanager.Manager) error) error {
	life, end := context.WithCancel(logr.NewContext(context.Background(), env.Log))
	env.OnStop(end)
	m := &manager{env: env, life: life}
	m.cache = &cache{env: env, objects: ForComponent(env, cachedClient(env), scheme), indexes: map[index]client.IndexerFunc{}}
	m.client = withReader{m.cache.objects, func(object runtime.Object) (client.Reader, error) {
		// By default a manager's client does not cache these.
		if _, generic := object.(runtime.Unstructured); generic {
			return m.GetAPIReader(), nil
		}
		return m.cache, nil
	}}
	switch err := setup(m); {
	case err != nil:
		return err
	case m.webhooks != nil:
		return unsupported("a webhook")
	case len(m.controllers) == 0:
		return errors.New("its Setup added no controller to the manager")
	}
	return m.startSources()
}

func (m *manager) startSources() error {
	for _, c := range m.controllers {
		if err := c.startSources(); err != nil {
			return err
		}
	}
	return nil
}

func unsupported(what string) error {
	return fmt.Errorf("%s cannot run inside the engine; leave it out, or run the whole program with --real", what)
}

var errStarted = errors.New("the world starts the manager and its cache; Setup only adds controllers")

func (m *manager) Add(runnable ctrlmanager.Runnable) error {
	built, ok := runnable.(ctrlcontroller.Controller)
	if !ok {
		return unsupported(fmt.Sprintf("%T, which is not a controller of reconcile.Request,", runnable))
	}
	c, err := m.adopt(built)
	if err != nil {
		return err
	}
	m.controllers = append(m.controllers, c)
	return nil
}

func (m *manager) GetWebhookServer() webhook.Server {
	if m.webhooks == nil {
		m.webhooks = webhook.NewServer(webhook.Options{})
	}
	return m.webhooks
}

// GetControllerOptions lets a name be used again, as each restart and each world does.
func (m *manager) GetControllerOptions() config.Controller {
	return config.Controller{SkipNameValidation: new(true), Logger: m.env.Log}
}

func (m *manager) GetAPIReader() client.Reader {
	return ForComponent(m.env, uncachedClient(m.env), m.GetScheme())
}

func (m *manager) GetClient() client.Client             { return m.client }
func (m *manager) GetCache() ctrlcache.Cache            { return m.cache }
func (m *manager) GetFieldIndexer() client.FieldIndexer { return m.cache }
func (m *manager) GetScheme() *runtime.Scheme           { return m.client.Scheme() }
func (m *manager) GetRESTMapper() meta.RESTMapper       { return m.client.RESTMapper() }
func (m *manager) GetLogger() logr.Logger               { return m.env.Log }
func (m *manager) GetConfig() *rest.Config              { return m.env.Client.Mirror().Config() }
func (m *manager) GetHTTPClient() *http.Client          { return m.env.Client.Mirror().Plane().HTTP }

func (m *manager) GetEventRecorderFor(name string) record.EventRecorder { return recorder{m, name} }
func (m *manager) GetEventRecorder(name string) events.EventRecorder {
	return eventsRecorder{recorder{m, name}}
}

func (*manager) Start(context.Context) error                             { return errStarted }
func (*manager) Elected() <-chan struct{}                                { return synced{}.Done() }
func (*manager) GetConverterRegistry() conversion.Registry               { return conversion.NewRegistry() }
func (*manager) AddHealthzCheck(string, healthz.Checker) error           { return nil }
func (*manager) AddReadyzCheck(string, healthz.Checker) error            { return nil }
func (*manager) AddMetricsServerExtraHandler(string, http.Handler) error { return nil }
