package qnn

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// An affinity is what the file of the option op_affinity says.
type affinity struct {
	backends map[string]string // by operator: "htp" or "cpu"
	err      error
}

func affinityOf(g *unit.Graph) *affinity {
	notes := notesOf(g)
	if notes.affinity == nil {
		notes.affinity = new(affinity)
		if path := g.Options["op_affinity"]; path != "" {
			notes.affinity.backends, notes.affinity.err = readAffinity(path)
		}
	}
	return notes.affinity
}

func readAffinity(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Ops map[string]any `json:"op_type"`
	}
	stringOrComment := regexp.MustCompile(`("(?:[^"\\]|\\.)*")|//.*|(?s:/\*.*?\*/)|^\x{feff}`)
	if err := json.Unmarshal(stringOrComment.ReplaceAll(data, []byte("$1")), &file); err != nil {
		return nil, err
	}
	if file.Ops == nil {
		return nil, errors.New(`it has no object "op_type"`)
	}
	backends := map[string]string{}
	for _, op := range slices.Sorted(maps.Keys(file.Ops)) {
		value := file.Ops[op]
		if list, ok := value.([]any); ok && len(list) == 1 {
			value = list[0]
		}
		name, _ := value.(string)
		if backends[op] = strings.ToLower(name); backends[op] != "htp" && backends[op] != "cpu" {
			return nil, fmt.Errorf(`it gives %s neither "htp" nor "cpu"`, op)
		}
	}
	return backends, nil
}

// notPinned passes over fusions, which the option does not reach.
func notPinned(g *unit.Graph, u *unit.Unit) *reason.Reason {
	const optIn = "GroupQueryAttention"
	switch op, a := u.Node.Op(), affinityOf(g); {
	case len(u.Nodes) == 0 || a.err != nil:
	case a.backends[op] == "cpu":
		return reason.New(reason.Target, nil, "the option op_affinity leaves it to the CPU").WithRemedy("take the operator out of that file")
	case op == optIn && a.backends[op] == "":
		return reason.New(reason.NoBuilder, nil, "the provider's builder for it is off unless the option op_affinity names it").
			WithRemedy(`put {"op_type": {"` + optIn + `": "htp"}} in a file, and pass --ep-option op_affinity=FILE`)
	}
	return nil
}

func validAffinity(g *unit.Graph, _ *unit.Unit) *reason.Reason {
	if err := affinityOf(g).err; err != nil {
		return reason.New(reason.Target, nil, "the provider cannot use the file of op_affinity: %v", err).
			WithRemedy(`name a file such as {"op_type": {"GroupQueryAttention": "htp", "Softmax": "cpu"}}`)
	}
	return nil
}

// wholeWindow lets through a local window that hides none of the cache.
func wholeWindow(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	cache, window := u.Output(1).Shape(), ops.Int(u.Node, "local_window_size")
	if len(cache) == 4 && window != -1 && window < cache[2] {
		return reason.New(reason.Attribute, nil, "local_window_size is %d, and the cache is longer", window)
	}
	return nil
}
