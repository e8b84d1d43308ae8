package vanillacsi

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/kube"
)

//nolint:staticcheck // These are upstream's texts.
var (
	errNoNode    = errors.New("node wasn't found")
	errNoVM      = errors.New("virtual machine wasn't found")
	errNoNodeVMs = errors.New("Empty List of Node VMs returned from nodeManager")
)

// nodeCache is what a driver that goes by provider IDs knows of the Nodes.
type nodeCache struct {
	env *component.Env
	// uuids has the BIOS UUID of each Node by its name, which is empty if it had no providerID.
	uuids map[string]string
	// discovered names the Nodes whose VMs it has looked for.
	discovered map[string]bool
}

func newNodeCache(env *component.Env) *nodeCache {
	c := &nodeCache{env: env, uuids: map[string]string{}, discovered: map[string]bool{}}
	for _, node := range kube.List[corev1.Node](env.Client) {
		c.register(node)
	}
	env.OnStop(env.Client.Mirror().Observe(func(change kube.Change) {
		switch node, isNode := change.Latest().Object.(*corev1.Node); {
		case !isNode:
		case change.New == nil:
			delete(c.uuids, node.Name)
			delete(c.discovered, node.Name)
		case change.Old == nil, c.uuids[node.Name] != uuidOf(node) && env.Chooses("node-update", "register"):
			c.register(node)
		}
	}))
	return c
}

func uuidOf(node *corev1.Node) string { return strings.TrimPrefix(node.Spec.ProviderID, "vsphere://") }

func (c *nodeCache) register(node *corev1.Node) {
	uuid := uuidOf(node)
	c.env.Log.Info(fmt.Sprintf("Successfully registered node: %q with nodeUUID %q", node.Name, uuid))
	if c.uuids[node.Name] = uuid; uuid != "" {
		c.discovered[node.Name] = true
	}
}

// reread takes a UUID that is empty from the Node as it is now.
func (c *nodeCache) reread(name string) string {
	if node := kube.Find[corev1.Node](c.env.Client, "", name); node != nil {
		c.uuids[name] = uuidOf(node)
	}
	return c.uuids[name]
}

// lookUp returns the UUID of a Node's VM.
func (c *nodeCache) lookUp(name string) (string, error) {
	uuid, known := c.uuids[name]
	if !known {
		c.env.Log.Error(nil, "Node not found with nodeName "+name)
		return "", errNoNode
	}
	if uuid == "" {
		c.env.Log.Info(fmt.Sprintf("Empty nodeUUID observed in cache for the node: %q", name))
		if uuid = c.reread(name); uuid == "" {
			return "", errNoVM
		}
	}
	c.discovered[name] = true
	return uuid, nil
}

// checkAnyVM comes before a volume is placed. As upstream, it mends the empty UUIDs and does not look for their VMs.
func (c *nodeCache) checkAnyVM() error {
	for _, name := range slices.Sorted(maps.Keys(c.uuids)) {
		if c.uuids[name] != "" {
			continue
		}
		c.env.Log.Info(fmt.Sprintf("Empty node UUID observed for the node: %q", name))
		if c.reread(name) == "" {
			c.env.Log.Error(nil, fmt.Sprintf("Node: %q with empty providerId found in the cluster. aborting get all nodes", name))
		}
	}
	if len(c.discovered) == 0 {
		return errNoNodeVMs
	}
	return nil
}
