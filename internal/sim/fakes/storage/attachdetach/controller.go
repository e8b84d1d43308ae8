package attachdetach

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/fakes/storage/binding"
)

const controllerName = "attachdetach-controller"

// Plugin attaches one type of volume. Attach and Detach may yield, and succeed if there is nothing to do.
type Plugin interface {
	// Name is how the unique names of its volumes begin.
	Name() string
	// AllowsMultiAttach exempts its volumes from the rule of one node at a time.
	AllowsMultiAttach() bool
	Attach(ctx context.Context, volume Volume, node string) error
	Detach(ctx context.Context, volume Volume, node string) error
}

// Volume is what a plugin is told of a volume.
type Volume struct {
	// ID is the unique name without the plugin's.
	ID string
	// Name is the PersistentVolume's. It is empty if that was gone when the controller started.
	Name string
}

type controller struct {
	env     *component.Env
	queue   *component.Controller
	csi     *csiPlugin
	plugins []Plugin

	actual map[placement]*attachment
	// inUse is each Node's last volumesInUse. It stays when the Node goes.
	inUse map[string][]corev1.UniqueVolumeName
	// refused holds the placements whose pods have had the multi-attach event.
	refused    map[placement]bool
	operations *operations
}

// Register starts the controller. inTree is nil in a cluster that has only CSI.
func Register(env *component.Env, inTree Plugin) {
	c := &controller{
		env: env, csi: &csiPlugin{env: env},
		actual: map[placement]*attachment{}, inUse: map[string][]corev1.UniqueVolumeName{}, refused: map[placement]bool{},
	}
	c.plugins = []Plugin{c.csi}
	if inTree != nil {
		c.plugins = append(c.plugins, inTree)
	}
	c.queue = env.Controller(controllerName, c)
	c.operations = newOperations(env, c.queue)
	c.recoverActualState()
	c.watch()
}

// wholeCluster is the only request in the queue.
func wholeCluster() client.ObjectKey { return client.ObjectKey{Name: "volumes"} }

func (c *controller) watch() {
	pass := []client.ObjectKey{wholeCluster()}
	component.Watch(c.queue, c.env.Client, func(node *corev1.Node) []client.ObjectKey {
		c.inUse[node.Name] = node.Status.VolumesInUse
		return pass
	})
	component.Watch(c.queue, c.env.Client, func(pod *corev1.Pod) []client.ObjectKey {
		if len(binding.ClaimsHeldBy(pod)) == 0 {
			return nil
		}
		return pass
	})
	component.Watch(c.queue, c.env.Client, func(*corev1.PersistentVolumeClaim) []client.ObjectKey { return pass })
	component.Watch(c.queue, c.env.Client, func(*corev1.PersistentVolume) []client.ObjectKey { return pass })
	component.Watch(c.queue, c.env.Client, func(*storagev1.VolumeAttachment) []client.ObjectKey { return pass })
}

// resolve returns a unique name's plugin, or nil, and the volume's ID there.
func (c *controller) resolve(uniqueName string) (Plugin, string) {
	for _, plugin := range c.plugins {
		if id, ok := strings.CutPrefix(uniqueName, plugin.Name()+"/"); ok {
			return plugin, id
		}
	}
	return nil, ""
}
