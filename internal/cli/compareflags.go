package cli

import (
	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
)

// compareFlags say how to run two models side by side.
type compareFlags struct {
	runtime    runtimeFlags
	rtol, atol *float64
	feed       feedFlags
	seed       uint64
}

func (c *compareFlags) register(command *cobra.Command) {
	c.runtime.register(command)
	flags := command.Flags()
	flags.Func("rtol", "allow a relative error of `NUMBER` (default 1e-4; 1e-2 with fp16, 5e-2 if quantized)", toleranceFlag(&c.rtol))
	flags.Func("atol", "allow an absolute error of `NUMBER` (default: rtol times the tensor's typical magnitude)", toleranceFlag(&c.atol))
	c.feed.register(command, "run on")
	flags.Uint64Var(&c.seed, "seed", 0, "make up the other inputs from seed `N`")
}

// options completes o from the flags. The inputs are those of the first model.
func (c *compareFlags) options(first *graph.Model, o live.CompareOptions) (live.CompareOptions, error) {
	o.RTol, o.ATol, o.Seed = c.rtol, c.atol, c.seed
	var err error
	o.Samples, err = c.feed.open(first)
	return o, err
}
