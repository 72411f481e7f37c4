package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
)

// shapeFlags are --dim and --shape, which fix the sizes of a model's inputs.
type shapeFlags struct {
	dims   map[string]int64
	shapes map[string][]int64
}

func (s *shapeFlags) register(command *cobra.Command) {
	command.Flags().Func("dim", "give a named dim a size, as `NAME=SIZE` (repeatable)", s.addDim)
	command.Flags().Func("shape", "give an input a shape, as `INPUT=1,128` (repeatable)", s.addShape)
}

func (s *shapeFlags) given() bool { return len(s.dims)+len(s.shapes) > 0 }

func (s *shapeFlags) addDim(text string) error {
	name, sizes, ok := splitSizes(text)
	if !ok || len(sizes) != 1 {
		return errors.New("write a name and a size of zero or more, as in --dim batch=1")
	}
	if earlier, given := s.dims[name]; given && earlier != sizes[0] {
		return fmt.Errorf("%q is given the size %d already", name, earlier)
	}
	if s.dims == nil {
		s.dims = map[string]int64{}
	}
	s.dims[name] = sizes[0]
	return nil
}

func (s *shapeFlags) addShape(text string) error {
	name, sizes, ok := splitSizes(text)
	if !ok {
		return errors.New("write an input and its sizes, as in --shape input_ids=1,128")
	}
	if earlier, given := s.shapes[name]; given && !slices.Equal(earlier, sizes) {
		return fmt.Errorf("%q is given the shape %v already", name, earlier)
	}
	if s.shapes == nil {
		s.shapes = map[string][]int64{}
	}
	s.shapes[name] = sizes
	return nil
}
