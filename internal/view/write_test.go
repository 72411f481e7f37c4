package view

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func written(t testing.TB, p *Picture) (page, svg, dot string) {
	t.Helper()
	var a, b, c strings.Builder
	if err := errors.Join(WritePage(&a, p.Title, p), p.WriteSVG(&b, false), p.WriteDOT(&c)); err != nil {
		t.Fatal(err)
	}
	return a.String(), b.String(), c.String()
}

func between(text, start, end string) string {
	_, text, _ = strings.Cut(text, start)
	text, _, _ = strings.Cut(text, end)
	return text
}

func TestGoldenFiles(t *testing.T) {
	_, svg, dot := written(t, splitChain(t))
	modeltest.Golden(t, "testdata/split.svg", svg)
	modeltest.Golden(t, "testdata/split.dot", dot)
}

func TestThePolicyAllowsJustThePagesOwnScriptAndStyle(t *testing.T) {
	page, _, _ := written(t, splitChain(t))
	policy := between(page, `Content-Security-Policy" content="`, `"`)
	script := between(page, `<script type="module">`, "</script>")
	for _, want := range []string{"default-src 'none';", "script-src " + digest(script) + ";", "style-src " + digest(between(page, "<style>", "</style>")) + ";"} {
		if !strings.Contains(policy, want) {
			t.Errorf("no %s in %s", want, policy)
		}
	}
	files, _ := assets.ReadDir("assets")
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".js") && !strings.Contains(script, bundle(file.Name())) {
			t.Errorf("the page lacks %s", file.Name())
		}
	}
}

func TestThePanelKnowsWeightsAndCost(t *testing.T) {
	m := modeltest.Parse(t, `g (float[n,3] x) => (float[n,3] y) <float[3,3] w = {0, 0, 0, 1, 1, 1, 2, 2, 2}> { y = Gemm<transB = 1>(x, w) }`)
	d := newDocument([]*Picture{draw(t, m, Options{})}).Pictures[0]
	node := d.Nodes[0]
	weight := d.Values[node.Inputs[1]]
	facts := slices.Concat(node.Attributes, node.Cost, weight.Statistics)
	for _, want := range []fact{{"transB", "1"}, {"alpha", "1 (default)"}, {"MACs", "9 * n"}, {"Range", "0 to 2"}, {"Zeros", "33.3%"}} {
		if !slices.Contains(facts, want) {
			t.Errorf("no %v in %v", want, facts)
		}
	}
	if h := weight.Histogram; h.Counts[0] != 3 || h.Counts[len(h.Counts)/2] != 3 || h.Counts[len(h.Counts)-1] != 3 {
		t.Errorf("histogram %v", h)
	}
}

// structure returns what must not depend on names: the page's and the picture's elements, and the DOT file outside its strings.
func structure(t *testing.T, name string) string {
	m := graph.New("g", 21)
	x := m.Graph().AddInput("x"+name, graph.TensorType(1, graph.Named("n"+name)))
	n := m.Graph().AddNode(graph.NodeSpec{Op: "Op" + name, Name: name, Inputs: []*graph.Value{x}, Outputs: []string{"y" + name}, Attrs: []*graph.Attribute{graph.StringAttr(name, name)}})
	m.Graph().AddOutput(n.Output(0))
	o := marked(m, Mark{Class: OnCPU, Text: name, Reason: name})
	o.Title, o.Overlays[0].Findings = name, []Finding{{Message: name, Remedy: name}}
	page, svg, dot := written(t, draw(t, m, o))

	if !json.Valid([]byte(between(page, `type="application/json">`, "</script>"))) {
		t.Error("the page's data is cut short")
	}
	result := strings.Repeat("<", strings.Count(page, "<"))
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if element, ok := token.(xml.StartElement); ok {
			result += element.Name.Local
		}
	}
	for i, part := range strings.Split(strings.NewReplacer(`\\`, "", `\"`, "").Replace(dot), `"`) {
		if i%2 == 0 {
			result += part
		}
	}
	return result
}

func FuzzNamesStayText(f *testing.F) {
	for _, name := range []string{"</script><b>", "<!--script-->", "{{policy}}", `say "hi" \`, "&amp;]]>", "a\nb\x1b\x00", "\xff\uffff"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if got, want := structure(t, name), structure(t, "plain"); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestStreamedJSONIsThatOfMarshal(t *testing.T) {
	d := document{Looks: looks[:], Pictures: []pictureData{
		{Title: "</script>", Nodes: []nodeData{{Op: "Add"}, {}}, Flows: []flowData{}, Partitions: [][]planData{{{Open: true}}, nil}, Twins: []int{1, -1}},
		{},
	}}
	var got strings.Builder
	want, _ := json.Marshal(d)
	if err := d.writeJSON(&got); err != nil || got.String() != string(want) {
		t.Errorf("got %s (%v), want %s", &got, err, want)
	}
}
