package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// typeFlags are --type, which states the type of a value that joins the interface.
type typeFlags map[string]graph.Type

func (f typeFlags) register(command *cobra.Command) {
	command.Flags().Func("type", "state the type of a new input or output, as `NAME=float32[batch,3]` (repeatable; default: inferred)", func(text string) error {
		name, typeText, _ := cutLast(text, "=")
		elemText, dims, ranked := strings.Cut(typeText, "[")
		if name == "" || !ranked || !strings.HasSuffix(dims, "]") {
			return errors.New("write a name, an element type and a shape, as in --type 'x=float32[batch,3]'")
		}
		elem, err := tensorvalue.ParseType(elemText)
		t := graph.TensorType(elem)
		for word := range strings.FieldsFuncSeq(dims, func(r rune) bool { return strings.ContainsRune(", ]", r) }) {
			t.Shape = append(t.Shape, parseDim(word))
		}
		if earlier, stated := f[name]; stated && !earlier.Equal(t) {
			return fmt.Errorf("%q is stated as %s already", name, earlier)
		}
		f[name] = t
		return err
	})
}

// checkUsed fails if a type is stated for none of the names, which are what the phrase says.
func (f typeFlags) checkUsed(names []string, phrase string) error {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if !slices.Contains(names, name) {
			return usagef("--type: %q is not %s", name, phrase)
		}
	}
	return nil
}

func parseDim(word string) graph.Dim {
	if size, err := strconv.ParseInt(word, 10, 64); err == nil {
		return graph.Fixed(size)
	} else if word == "?" {
		return graph.Dim{}
	}
	return graph.Named(word)
}
