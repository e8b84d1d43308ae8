package vanillacsi

import (
	"context"
	"errors"

	"github.com/vrepro/vrepro/internal/sim/component"
	"github.com/vrepro/vrepro/internal/sim/vsphere"
)

// connection makes the sidecars wait for the driver's first login, as upstream's wait for its socket.
type connection struct {
	*vsphere.Connection
	env     *component.Env
	serving bool
}

func (c *connection) Session(ctx context.Context) (*vsphere.Session, error) {
	if !c.serving {
		c.env.Await(ctx, timeout, func() bool { return c.serving })
	}
	return c.env.Session(ctx, c.Connection)
}

// connectOrExit has the driver log in as its first step. One that cannot exits, and its container is restarted.
func connectOrExit(env *component.Env) (*connection, error) {
	endpoint, err := env.VCenter()
	if err != nil {
		return nil, err
	}
	c := &connection{Connection: vsphere.NewConnection(endpoint), env: env}
	env.OnStop(c.Close)
	env.Go("init controller", func(ctx context.Context) {
		ctx, cancel := env.WithTimeout(ctx, timeout)
		defer cancel()
		_, err := c.Connection.Session(ctx)
		if c.serving = err == nil; c.serving {
			env.Log.Info("New session ID for '" + endpoint.Username + "'")
			return
		}
		if ctx.Err() != nil && !errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			return // Its pod was stopped meanwhile.
		}
		cause := component.ErrorText(err)
		env.Log.Error(nil, "failed to create govmomi client with err: "+cause)
		env.Log.Error(nil, "failed to get vcenter. err="+cause)
		env.Log.Error(nil, "failed to init controller. Error: "+cause)
		if !env.Before("v2.7.0") {
			env.Log.Error(nil, "failed to run the driver. Err: +"+cause)
		}
		env.Exit()
	})
	return c, nil
}
