package probe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	scale = 0.125
	// mainNode is the name of the node that a case's last statement makes.
	mainNode = "main"
)

// A builder turns the statements of a form into a graph.
type builder struct {
	dtype    dtype
	template string
	graph    onnxpb.GraphProto
	domains  []string
	results  map[string]string // what %0, %0.1, %1 and so on stand for
	at       int               // the statement being built
	names    int
	// Only a network has these.
	weights map[string]*graph.Tensor
	grids   map[string]grid // of its dequantized results
	words   []string        // of the statement being built
	err     error
}

// Model builds the case.
func (c Case) Model() (*graph.Model, error) {
	if c.Template == Random {
		return c.randomModel()
	}
	d, err := parseDType(c.DType)
	if err != nil {
		return nil, err
	}
	b := builder{dtype: d, template: c.Template, results: map[string]string{}, weights: map[string]*graph.Tensor{}, grids: map[string]grid{}}
	statements := strings.Split(c.Form, ";")
	for i, statement := range statements {
		b.at = i
		b.statement(strings.Fields(statement), i == len(statements)-1)
	}
	if b.err != nil {
		return nil, fmt.Errorf("case %s: %w", c, b.err)
	}
	b.graph.Name = new("probe")
	m := &onnxpb.ModelProto{IrVersion: new(int64(10)), Graph: &b.graph}
	m.OpsetImport = []*onnxpb.OperatorSetIdProto{{Domain: new(""), Version: new(int64(c.Opset))}}
	for _, domain := range b.domains {
		m.OpsetImport = append(m.OpsetImport, &onnxpb.OperatorSetIdProto{Domain: &domain, Version: new(int64(1))})
	}
	model, err := graph.FromProto(m)
	if err != nil {
		return nil, err
	}
	for v := range model.Graph().Initializers() {
		if weight := b.weights[v.Name()]; weight != nil {
			v.SetInitializer(weight)
		}
	}
	return model, nil
}

func (b *builder) statement(words []string, last bool) {
	if len(words) == 0 {
		b.err = errors.New("empty statement")
		return
	}
	b.words = words
	if o, err := parseOperand(words[0]); err == nil {
		b.results[fmt.Sprint("%", b.at)] = b.operand(o, 0)
		return
	}
	domain, op := query.SplitOpName(words[0])
	if domain != "" && !slices.Contains(b.domains, domain) {
		b.domains = append(b.domains, domain)
	}
	n := &onnxpb.NodeProto{Name: new(b.name(op)), OpType: &op, Domain: &domain}
	if last {
		n.Name = new(mainNode)
	}
	outputs := "T"
	for _, word := range words[1:] {
		switch {
		case word[0] == '>':
			outputs = word[1:]
		case strings.Contains(word, "="):
			n.Attribute = append(n.Attribute, parseAttribute(word))
		default:
			n.Input = append(n.Input, b.input(word, words))
		}
	}
	b.graph.Node = append(b.graph.Node, n)
	b.outputs(n, strings.Split(outputs, "+"), last)
}

func (b *builder) input(word string, statement []string) string {
	if word == "_" {
		return ""
	}
	if name, ok := b.results[word]; ok {
		return name
	}
	o, err := parseOperand(word)
	if err != nil {
		b.err = err
		return ""
	}
	return b.operand(o, channelAxis(statement, len(o.shape)))
}

// channelAxis is the axis of an operator's weights along which its output channels lie.
func channelAxis(statement []string, rank int) int {
	switch op := statement[0]; {
	case op == "ConvTranspose":
		return 1
	case op == "MatMul", op == "Gemm" && !slices.Contains(statement, "transB=1"):
		return max(rank-1, 0)
	}
	return 0
}

// outputs gives n its outputs: T of the type under test, X of another, _ omitted, or with a declared shape as in T[2,4].
func (b *builder) outputs(n *onnxpb.NodeProto, kinds []string, last bool) {
	for i, kind := range kinds {
		if kind == "_" {
			n.Output = append(n.Output, "")
			continue
		}
		name := b.name("y")
		if o, err := parseOperand(kind); err == nil {
			kind = o.role
			b.graph.ValueInfo = append(b.graph.ValueInfo, declare(name, b.real(kind), o.shape))
		}
		n.Output = append(n.Output, name)
		if kind == "T" && b.dtype.data.quantized {
			name = b.quantize(name, last)
		}
		switch {
		case !last:
		case b.template == Inner || b.template == Entry:
			name = b.cast(name, tensorvalue.Float32)
		case b.template == Island:
			name = b.detour(name)
		}
		if last {
			b.graphOutput(name)
		}
		b.results[strings.TrimSuffix(fmt.Sprintf("%%%d.%d", b.at, i), ".0")] = name
	}
}

// quantize quantizes a result, and dequantizes it again if statements follow.
func (b *builder) quantize(name string, last bool) string {
	number, step := b.dtype.data, scale
	if last && b.dtype.rescaled {
		number, step = b.dtype.result, scale/4
	}
	if !number.quantized {
		return name
	}
	g := grid{step, number.zeroPoint()}
	if b.template == Network {
		g = b.resultGrid()
	}
	s, zero := b.constant(tensorvalue.Float32, nil, g.scale), b.constant(number.elem, nil, g.zero)
	name = b.node("QuantizeLinear", []string{name, s, zero})
	if last {
		return name
	}
	name = b.node("DequantizeLinear", []string{name, s, zero})
	b.grids[name] = g
	return name
}

func (b *builder) number(role string) number {
	d := b.dtype
	switch role {
	case "T", "C":
		return d.data
	case "U", "W":
		return d.weight
	case "B", "F":
		if !d.data.quantized {
			return d.data
		}
		if role == "F" {
			return number{elem: tensorvalue.Float32}
		}
		n := number{elem: tensorvalue.Int32, quantized: true}
		if d.weight.layout == "channel" && (b.template != Network || b.words[0] == "Conv" || b.words[0] == "Gemm") {
			n.layout = "channel"
		}
		return n
	}
	elem, err := tensorvalue.ParseType(role)
	b.err = cmp.Or(b.err, err)
	return number{elem: elem}
}

func (b *builder) operand(o operand, axis int) string {
	n := b.number(o.role)
	values := slices.Clone(o.values)
	if len(values) == 0 {
		values = []float64{2, 3, 1}
	} else if n.quantized {
		for i := range values {
			values[i] = values[i]/scale + n.zeroPoint()
		}
	}
	var name string
	switch {
	case o.constant && b.template == Network && len(o.values) == 0:
		name = b.weight(n.elem, o.shape)
	case o.constant:
		name = b.constant(n.elem, o.shape, values...)
	case b.template == Island:
		name = b.detour(b.graphInput(n.elem, o.shape))
	case (b.template == Inner || b.template == Exit) && n.elem != tensorvalue.Float32:
		name = b.cast(b.graphInput(tensorvalue.Float32, o.shape), n.elem)
	default:
		name = b.graphInput(n.elem, o.shape)
	}
	if n.quantized {
		name = b.dequantize(name, n, o.shape, axis)
	}
	return name
}

func (b *builder) dequantize(name string, n number, shape []int64, axis int) string {
	var steps []int64
	var attributes []string
	switch {
	case axis >= len(shape):
	case n.layout == "channel":
		steps, attributes = shape[axis:axis+1], []string{"axis=" + strconv.Itoa(axis)}
	case n.layout == "block" && len(shape) > 1:
		// Blocks lie along the axis that is summed over.
		along := axis - 1
		if axis == 0 {
			along = 1
		}
		size := min(shape[along], 32)
		steps = slices.Clone(shape)
		steps[along] = (shape[along] + size - 1) / max(size, 1)
		attributes = []string{"axis=" + strconv.Itoa(along), fmt.Sprint("block_size=", size)}
	}
	step := scale
	if n.elem == tensorvalue.Int32 {
		step *= b.inputGrid().scale // a bias has the scale of a product
	}
	scales := []float64{step}
	if b.template == Network {
		scales = append(scales, step/2, step/3)
	}
	inputs := []string{name, b.constant(tensorvalue.Float32, steps, scales...), b.constant(n.elem, steps, n.zeroPoint())}
	return b.node("DequantizeLinear", inputs, attributes...)
}

// real is the type that an operator sees for a role.
func (b *builder) real(role string) tensorvalue.Type {
	if n := b.number(role); !n.quantized {
		return n.elem
	}
	return tensorvalue.Float32
}

// detour passes a value through nodes that no accelerator takes.
func (b *builder) detour(name string) string {
	return b.node("OptionalGetElement", []string{b.node("Optional", []string{name})})
}

func (b *builder) cast(name string, to tensorvalue.Type) string {
	return b.node("Cast", []string{name}, fmt.Sprint("to=", int(to)))
}

func (b *builder) node(op string, inputs []string, attributes ...string) string {
	n := &onnxpb.NodeProto{Name: new(b.name(op)), OpType: &op, Input: inputs, Output: []string{b.name("v")}}
	for _, a := range attributes {
		n.Attribute = append(n.Attribute, parseAttribute(a))
	}
	b.graph.Node = append(b.graph.Node, n)
	return n.Output[0]
}

func (b *builder) constant(elem tensorvalue.Type, shape []int64, values ...float64) string {
	name := b.name("c")
	v, err := filled(elem, shape, values...)
	if err != nil {
		b.err = err
		return name
	}
	b.graph.Initializer = append(b.graph.Initializer, v.Proto(name))
	return name
}

func (b *builder) graphInput(elem tensorvalue.Type, dims []int64) string {
	name := b.name("x")
	b.graph.Input = append(b.graph.Input, declare(name, elem, dims))
	return name
}

// graphOutput leaves the type to inference, unless the form has declared it.
func (b *builder) graphOutput(name string) {
	output := &onnxpb.ValueInfoProto{Name: &name}
	if last := len(b.graph.ValueInfo) - 1; last >= 0 && b.graph.ValueInfo[last].GetName() == name {
		output, b.graph.ValueInfo = b.graph.ValueInfo[last], b.graph.ValueInfo[:last]
	}
	b.graph.Output = append(b.graph.Output, output)
}

func declare(name string, elem tensorvalue.Type, dims []int64) *onnxpb.ValueInfoProto {
	shape := &onnxpb.TensorShapeProto{}
	for _, size := range dims {
		dim := &onnxpb.TensorShapeProto_Dimension{Value: &onnxpb.TensorShapeProto_Dimension_DimValue{DimValue: size}}
		if size == openDim {
			dim.Value = &onnxpb.TensorShapeProto_Dimension_DimParam{DimParam: "N"}
		}
		shape.Dim = append(shape.Dim, dim)
	}
	tensor := &onnxpb.TypeProto_Tensor{ElemType: new(int32(elem)), Shape: shape}
	return &onnxpb.ValueInfoProto{Name: &name, Type: &onnxpb.TypeProto{Value: &onnxpb.TypeProto_TensorType{TensorType: tensor}}}
}

func (b *builder) name(prefix string) string {
	b.names++
	return prefix + strconv.Itoa(b.names)
}
