// Package netfault names the conditions of a link: one client's way to vCenter or to an API server.
package netfault

import "cmp"

// Condition is how a link treats requests.
type Condition string

// The conditions of a link.
const (
	Healthy Condition = "healthy"
	// Refuse closes each connection without an answer.
	Refuse Condition = "refuse"
	// Reset resets each connection.
	Reset Condition = "reset"
	// Hang holds each request until the link changes, or its caller gives up.
	Hang Condition = "hang"
	// Unavailable answers 503.
	Unavailable Condition = "unavailable"
	// LoseReply lets one call or write through, drops its reply, and heals.
	LoseReply Condition = "lose-reply"
)

// Down reports whether no request gets through.
func (c Condition) Down() bool { return c == Refuse || c == Reset || c == Hang || c == Unavailable }

// Conditions are those of one link, by the controller whose requests meet them. The empty name stands for the whole
// component, and comes first.
type Conditions map[string]Condition

// Set changes one controller's condition. Setting the whole component's ends those of its controllers.
func (c Conditions) Set(controller string, condition Condition) {
	if delete(c, controller); controller == "" {
		clear(c)
	}
	if condition != Healthy {
		c[controller] = condition
	}
}

// Of returns the condition that a controller's requests meet.
func (c Conditions) Of(controller string) Condition { return cmp.Or(c[""], c[controller], Healthy) }

// Take is Of for one request, which uses up a LoseReply.
func (c Conditions) Take(controller string) Condition {
	if c[""] != "" {
		controller = ""
	}
	condition := c.Of(controller)
	if condition == LoseReply {
		delete(c, controller)
	}
	return condition
}

// Selective reports whether any controller has a condition of its own.
func (c Conditions) Selective() bool { return len(c) > 1 || len(c) == 1 && c[""] == "" }
