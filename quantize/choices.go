package quantize

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/quantize/internal/qdq"
)

// ChoicesFormat is the newest version of the file of choices.
const ChoicesFormat = 1

// Choices are the precisions that a run gave each node. Given to another run, they spare it the search.
type Choices struct {
	Format    int       `json:"format"`
	Precision Precision `json:"precision"`
	// Nodes is keyed by the name of the node's result.
	Nodes map[string]Precision `json:"nodes"`
}

// ParseChoices reads what Marshal has written. An error names the line and the field.
func ParseChoices(data []byte) (*Choices, error) {
	// A newer format has fields that we would call unknown, so its number comes first.
	var head struct{ Format int }
	if json.Unmarshal(jsonfile.UTF8(data), &head) == nil && head.Format > ChoicesFormat {
		return nil, fmt.Errorf("format %d is newer than this onnxtool, which reads format %d", head.Format, ChoicesFormat)
	}
	c := new(Choices)
	lines, err := jsonfile.Decode(data, c)
	if err != nil {
		return nil, err
	}
	if c.Format != ChoicesFormat {
		return nil, lines.Errorf("format", "must be %d", ChoicesFormat)
	}
	if c.Precision, err = ParsePrecision(string(c.Precision)); err != nil {
		return nil, lines.Errorf("precision", "%w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Nodes)) {
		if c.Nodes[name], err = ParsePrecision(string(c.Nodes[name])); err != nil {
			return nil, lines.Errorf("nodes."+name, "%w", err)
		}
	}
	return c, nil
}

// Marshal writes the choices with a line for each node, for people to read and change.
func (c *Choices) Marshal() ([]byte, error) {
	data, err := json.MarshalIndent(c, "", "  ")
	return append(data, '\n'), err
}

// A Pin fixes the precision of some nodes.
type Pin struct {
	// Nodes is a node's name, the name of its result or an operator. A * in it stands for any text.
	Nodes     string
	Precision Precision
}

func (p Pin) matcher() *regexp.Regexp {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(p.Nodes, "*")), `\*`, ".*")
	return regexp.MustCompile("(?s)^" + pattern + "$")
}

func namesOf(n *graph.Node) []string {
	return slices.DeleteFunc(append(query.Names(n.Outputs()), n.Name(), n.Op()), func(name string) bool { return name == "" })
}

func keyOf(s *qdq.Step) string { return s.Node.Output(0).Name() }

// pinnedPlan returns the plan of the precision, the choices and the pins, and the steps that the last two fix.
func (q *quantizer) pinnedPlan() (plan qdq.Plan, pinned map[*qdq.Step]bool, err error) {
	plan, pinned = qdq.Plan{}, map[*qdq.Step]bool{}
	for _, s := range q.layout.Leaders() {
		plan[s] = widths()[q.precision]
		if c := q.Choices; c != nil && c.Nodes[keyOf(s)] != "" {
			plan[s], pinned[s] = widths()[c.Nodes[keyOf(s)]], true
		}
	}
	if c := q.Choices; c != nil && len(pinned) < len(c.Nodes) {
		if len(pinned) == 0 {
			return nil, nil, errOtherChoices()
		}
		q.warnf("%d of the %d choices name no node of this model, and are passed over", len(c.Nodes)-len(pinned), len(c.Nodes))
	}
	for _, pin := range q.Pins {
		steps, err := q.pinnedSteps(pin)
		if err != nil {
			return nil, nil, err
		}
		for _, s := range steps {
			plan[s], pinned[s] = widths()[pin.Precision], true
		}
	}
	return plan, pinned, nil
}

func errOtherChoices() error {
	return optionf("the choices name no node of this model; they were saved for another")
}

func (q *quantizer) pinnedSteps(pin Pin) (steps []*qdq.Step, err error) {
	nodes, err := q.pinnedNodes(q.layout.Editor.Model, pin)
	for _, n := range nodes {
		if s := q.layout.StepAt(n); s != nil {
			steps = append(steps, s.Leader)
		}
	}
	if err == nil && len(steps) == 0 && pin.Precision != Float {
		q.warnf("%q is pinned to %s, but the target has no quantized form of it", pin.Nodes, pin.Precision)
	}
	return steps, err
}

// pinnedNodes finds nodes of m by the names that they have now, or had in the original.
func (q *quantizer) pinnedNodes(m *graph.Model, pin Pin) (nodes []*graph.Node, err error) {
	matches := pin.matcher().MatchString
	meant := map[string]bool{}
	for n := range q.original.Graph().Nodes() {
		if slices.ContainsFunc(namesOf(n), matches) {
			meant[n.Name()] = n.Name() != ""
			for _, name := range query.Names(n.Outputs()) {
				meant[name] = name != ""
			}
		}
	}
	for n := range m.Graph().Nodes() {
		if slices.ContainsFunc(append(namesOf(n), q.formerly[n]...), func(name string) bool { return meant[name] || matches(name) }) {
			nodes = append(nodes, n)
		}
	}
	switch {
	case len(nodes) > 0:
		return nodes, nil
	case len(meant) == 0:
		return nil, q.unknownPin(pin)
	}
	return nil, optionf("cannot pin %q, which is folded or fused into other nodes; the saved choices name all that can be pinned", pin.Nodes)
}

func (q *quantizer) unknownPin(pin Pin) error {
	return optionf("cannot pin: %s", suggest.Unknown("node", pin.Nodes, namesIn(q.original)))
}

func namesIn(models ...*graph.Model) (names []string) {
	for _, m := range models {
		for n := range m.Graph().Nodes() {
			names = append(names, namesOf(n)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkPins refuses, before the samples are run, a pin that names no node of the fitted model and none that it may yet get.
// Those are called by their operator, after the node that they stand beside, and perhaps with a number.
func (q *quantizer) checkPins(fitted *graph.Model) error {
	if len(q.Pins) == 0 {
		return nil
	}
	added := []string{"Add", "Concat", "Gemm", "MatMul", "Min", "Mul", "Relu", "Reshape", "Shape", "Transpose"}
	known := namesIn(q.original, fitted)
	possible := slices.Clone(added)
	for _, name := range known {
		for _, op := range added {
			possible = append(possible, name+"/"+op, name[:strings.LastIndex(name, "/")+1]+op)
		}
	}
	number := regexp.MustCompile(`_\d*(\*?)$`)
	for _, pin := range q.Pins {
		unnumbered := Pin{Nodes: number.ReplaceAllString(pin.Nodes, "$1")}
		if !slices.ContainsFunc(known, pin.matcher().MatchString) && !slices.ContainsFunc(possible, unnumbered.matcher().MatchString) {
			return q.unknownPin(pin)
		}
	}
	return nil
}

// checkNames refuses pins and choices that miss the nodes of m, which are final, before its values are measured.
func (q *quantizer) checkNames(m *graph.Model) error {
	for _, pin := range q.Pins {
		if _, err := q.pinnedNodes(m, pin); err != nil {
			return err
		}
	}
	if c := q.Choices; c != nil && len(c.Nodes) > 0 && !slices.ContainsFunc(namesIn(m), func(name string) bool { return c.Nodes[name] != "" }) {
		return errOtherChoices()
	}
	return nil
}

func (q *quantizer) choices(plan qdq.Plan) *Choices {
	c := &Choices{Format: ChoicesFormat, Precision: q.precision, Nodes: map[string]Precision{}}
	for s, p := range plan {
		c.Nodes[keyOf(s)] = precisionOf(p)
	}
	return c
}
