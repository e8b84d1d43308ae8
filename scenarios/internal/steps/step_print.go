package steps

import "context"

// Print shows an expression's value as YAML, and says why a condition is false. Use it with `vrepro inject`, to work a
// claim out in a lab. In a scenario it goes to the artifacts' scripts.log. The values of Secrets are withheld.
//
//	print: machines.map(m, m.name() + ' ' + m.status.phase)
type Print string

func (p Print) check(c *Checker) {
	c.cannotFail()
	if x, err := c.cel.Compile(string(p)); c.check("", err) {
		c.check("", x.CheckNames(c.scope))
	}
}

func (p Print) run(_ context.Context, r *Runner) error {
	x, err := r.cel.Compile(string(p))
	if err != nil {
		return err
	}
	text, err := x.Print()
	if err != nil {
		return &Failure{Expected: "a value for " + string(p), Found: x.Explain()}
	}
	r.Output = append(r.Output, text...)
	return nil
}
