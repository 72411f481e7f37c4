package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func draw(t testing.TB, m *graph.Model, o Options) *Picture {
	t.Helper()
	p, err := New(m, o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// outline writes a tree as "x block(Relu Neg) y".
func outline(p *Picture, items []*item) string {
	var words []string
	for _, it := range items {
		word := p.faceOf(it).Title
		if it.cell == nil {
			word += "(" + outline(p, it.children) + ")"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func scopeOutline(p *Picture) string { return outline(p, p.tree(p.scopePaths()).children) }

// marked gives the nodes of the main graph these marks, in order.
func marked(m *graph.Model, marks ...Mark) Options {
	o := Overlay{Name: "npu", Verdict: "split", Marks: map[*graph.Node]Mark{}, Legend: map[Class]string{OnCPU: "On CPU", OnEP: "On npu"}}
	for i, n := range slices.Collect(m.Graph().Nodes()) {
		o.Marks[n] = marks[i]
	}
	return Options{Title: "model", Overlays: []Overlay{o}}
}

const signature = `g (float[2,3] x) => (float[2,3] y) `

func TestGroups(t *testing.T) {
	for _, test := range []struct{ name, model, want string }{
		{"modules, with no box around one box", signature + `{
			["/net/a/Relu"] r = Relu(x)
			["/net/a/act/Neg"] n = Neg(r)
			["/out/Abs"] y = Abs(n) }`, "x net/a(Relu Neg) Abs y"},
		{"interleaved modules stay whole", signature + `{
			["/a/Relu"] r = Relu(x)
			["/b/Neg"] n = Neg(x)
			["/b/Exp"] e = Exp(n)
			["/a/Add"] y = Add(r, e) }`, "x b(Neg Exp) a(Relu Add) y"},
		{"a module that data returns to is split", signature + `{
			["/a/Relu"] r = Relu(x)
			["/a/Neg"] n = Neg(r)
			["/b/Exp"] e = Exp(n)
			["/a/Abs"] a = Abs(e)
			["/a/Sin"] y = Sin(a) }`, "x a(Relu Neg) Exp a(Abs Sin) y"},
		{"a nameless node joins its neighbours", signature + `{
			["/a/Relu"] r = Relu(x)
			n = Neg(r)
			["/a/Abs"] y = Abs(n) }`, "x a(Relu Neg Abs) y"},
		{"constants and fixed shapes fold", signature + `<int8[3] w = {1, 2, 3}> {
			k = Constant<value_float = 0.5>()
			d = DequantizeLinear(w, k)
			s = Shape(x)
			e = Expand(d, s)
			y = Add(x, e) }`, "x Add y"},
		{"noise and constant outputs do not", `g () => (float[2] y, float k) {
			k = Constant<value_float = 0.5>()
			r = RandomUniformLike(k)
			y = Neg(r) }`, "Constant RandomUniformLike Neg y k"},
		{"branches", `g (float[2] x, bool c) => (float[2] y) {
			y = If(c) <then_branch = a () => (float[2] r) { r = Relu(x) }, else_branch = b () => (float[2] n) { n = Neg(x) }> }`,
			"x c If(then_branch(Relu) else_branch(Neg) If) y"},
		{"each call has its own body", `<ir_version: 10, opset_import: ["": 21, "my": 1]>` + signature + `{ a = my.F(x)  y = my.F(a) }
			<domain: "my", opset_import: ["": 21]> F (p) => (q) { q = Relu(p) }`, "x F(p Relu F) F(p Relu F) y"},
		{"recursion ends", `<ir_version: 10, opset_import: ["": 21, "my": 1]>` + signature + `{ y = my.F(x) }
			<domain: "my", opset_import: ["my": 1]> F (p) => (q) { q = my.F(p) }`, "x F(p F F) y"},
		{"a cycle", signature + `{ a = Add(x, y)  y = Relu(a) }`, "x Relu Add y"},
	} {
		t.Run(test.name, func(t *testing.T) {
			p := draw(t, modeltest.Parse(t, test.model), Options{})
			if got := scopeOutline(p); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
			checkRoutes(t, p, p.scopePaths())
		})
	}
}

func TestAFunctionShowsWhatHoldsInEveryCall(t *testing.T) {
	m := modeltest.Parse(t, `<ir_version: 10, opset_import: ["": 21, "my": 1]>
		g (float[2,2] x, float[1,2] z) => (float[2,1] a, float[1,1] b) <float[2,1] v = {1, 2}, float[2,1] w = {3, 4}> { a = my.F(x, v)  b = my.F(z, w) }
		<domain: "my", opset_import: ["": 21]> F (p, k) => (q) { q = MatMul(p, k) }`)
	p := draw(t, m, Options{})
	product := p.cells[slices.IndexFunc(p.cells, func(c *cell) bool { return c.node.Is("MatMul") })]
	if weight, result := p.constantsOf(product), p.shapeText(product.node.Output(0)); weight != "‹2×1›" || result != "?×1" {
		t.Errorf("weight %s, result %s", weight, result)
	}
}

func TestAShapeThatTheCPUComputesIsDrawn(t *testing.T) {
	m := modeltest.Parse(t, signature+`{ s = Shape(x)  y = Reshape(x, s) }`)
	if got := scopeOutline(draw(t, m, marked(m, Mark{Class: OnCPU}, Mark{Class: OnEP}))); got != "x Shape Reshape y" {
		t.Error(got)
	}
}

const chain = signature + `{ a = Relu(x)  b = Identity(a)  c = Erf(b)  d = Neg(c)  y = Abs(d) }`

func splitChain(t *testing.T) *Picture {
	m := modeltest.Parse(t, chain)
	second := Mark{Class: OnEP, Partition: 2}
	o := marked(m, Mark{Class: OnEP, Partition: 1}, Mark{Class: Removed}, Mark{Class: OnCPU, Text: "cpu", Reason: "no builder"}, second, second)
	o.Overlays[0].Copies = map[*graph.Value]bool{m.Graph().Value("a"): true, m.Graph().Value("c"): true}
	return draw(t, m, o)
}

func TestPartitionsLookThroughRemovedNodes(t *testing.T) {
	p := splitChain(t)
	o := &p.Overlays[0]
	if got, want := outline(p, p.tree(p.partitionPaths(o)).children), "x Partition 1(Relu) On CPU(Identity Erf) Partition 2(Neg Abs) y"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAround(t *testing.T) {
	m := modeltest.Parse(t, chain)
	erf, _ := m.FindNode("#2")
	for hops, want := range []string{"… b Erf … c", "… a Identity Erf Neg … d", "… x Relu Identity Erf Neg Abs … y"} {
		p := draw(t, m, Options{Around: erf, Hops: hops})
		if got := scopeOutline(p); got != want {
			t.Errorf("%d hops give %s", hops, got)
		}
		checkRoutes(t, p, p.scopePaths())
	}
}

func TestALongGraphWithNoModulesOpensInRuns(t *testing.T) {
	m := graph.New("g", 21)
	v := m.Graph().AddInput("x", graph.Type{})
	for range 1000 {
		v = m.Graph().AddNode(graph.NodeSpec{Op: "Relu", Inputs: []*graph.Value{v}}).Output(0)
	}
	p := draw(t, m, Options{})
	if seen := p.tree(p.scopePaths()).visible(); len(seen) != 11 || seen[1].title != "Steps 101–200" {
		t.Errorf("%d boxes: %.80s", len(seen), outline(p, seen))
	}
}

// checkRoutes follows the segments of each flow through the ports, and wants to end at exactly its readers.
func checkRoutes(t *testing.T, p *Picture, paths pathFinder) {
	t.Helper()
	type end struct{ flow, role, target, plan, point int }
	next := map[end][]end{}
	for index, plan := range p.describePlans(paths) {
		endOf := func(flow, point, portOfGroup int) end {
			switch role, target := plan.Points[point][0], plan.Points[point][1]; role {
			case cellRole:
				return end{flow: flow, role: role, target: target}
			case groupRole:
				return end{flow: flow, role: portOfGroup, plan: target}
			case passingRole:
				return end{flow: flow, plan: index, point: point}
			default:
				return end{flow: flow, role: role, plan: index}
			}
		}
		for _, s := range plan.Segments {
			from := endOf(s[0], s[1], exitRole)
			next[from] = append(next[from], endOf(s[0], s[2], entryRole))
			if plan.Points[s[2]][2] <= plan.Points[s[1]][2] && !slices.ContainsFunc(p.flows[s[0]].to, func(c *cell) bool { return c.index <= p.flows[s[0]].from.index }) {
				t.Errorf("%s runs upward", p.flows[s[0]].value.Name())
			}
		}
	}
	for _, f := range p.flows {
		var got, want []int
		for front := next[end{flow: f.index, role: cellRole, target: f.from.index}]; len(front) > 0; front = front[1:] {
			if front[0].role == cellRole {
				got = append(got, front[0].target)
			} else {
				front = append(front, next[front[0]]...)
			}
		}
		for _, c := range f.to {
			want = append(want, c.index)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s reaches cells %v, want %v", f.value.Name(), got, want)
		}
	}
}

func TestEveryFlowRunsDownToItsReadersHoweverNodesAreGrouped(t *testing.T) {
	for seed := range 40 {
		m := randomgraph.New(uint64(seed), randomgraph.Options{Steps: 60}).Model
		var marks []Mark
		for n := range m.Graph().Nodes() {
			at := n.Position()
			n.SetName(fmt.Sprintf("/a%d/b%d/%s", at/(seed+1)%3, at*at%2, n.Op()))
			marks = append(marks, Mark{Class: OnEP, Partition: (at/7 + 1) % 4})
		}
		p := draw(t, m, marked(m, marks...))
		checkRoutes(t, p, p.scopePaths())
		checkRoutes(t, p, p.partitionPaths(&p.Overlays[0]))
	}
}
