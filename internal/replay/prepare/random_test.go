package prepare_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
)

var (
	graphs    = flag.Int("graphs", 200, "how many random graphs to compare with the real runtime")
	firstSeed = flag.Int("seed", 0, "the seed of the first random graph")
)

func TestRandomPatterns(t *testing.T) {
	motifs := strings.Split(readText(t, "testdata/motifs.txt"), "\n\n")[1:]
	compareRandom(t, func(seed uint64) *graph.Model { return modeltest.Parse(t, randomModel(seed, motifs)) })
}

func TestRandomGraphs(t *testing.T) {
	compareRandom(t, func(seed uint64) *graph.Model {
		return randomgraph.New(seed, randomgraph.Options{Static: seed%2 == 0}).Model
	})
}

func compareRandom(t *testing.T, generate func(seed uint64) *graph.Model) {
	t.Helper()
	runtime := orttest.Runtime(t)
	compared, loaded := 0, 0
	for seed := *firstSeed; seed < *firstSeed+*graphs; seed++ {
		m := nameNodes(generate(uint64(seed)))
		want := ask(t, runtime, m, ort.Model{Bytes: modeltest.Marshal(t, m, onnxpb.Binary)})
		if want.failsLater() || want.losesOutput() {
			continue
		}
		compared++
		got, e, err := predict(t, m, runtime.Version())
		if got != want.summary {
			t.Errorf("seed %d\n%s\n got %s %v\nwant %s %v", seed, modeltest.Text(t, m), got, err, want.summary, want.err)
		} else if err == nil {
			loaded++
			if message := difference(e, want.prepared.Graph()); message != "" {
				t.Errorf("seed %d\n%s\n%s", seed, modeltest.Text(t, m), message)
			}
		}
	}
	t.Logf("compared %d graphs with ONNX Runtime %s; %d of them load", compared, runtime.Version(), loaded)
	if loaded < *graphs/2 {
		t.Error("too few random graphs load")
	}
}

// A generator writes one model in ONNX's text syntax, out of motifs.
type generator struct {
	*rand.Rand
	motifs    []string
	opset     int
	constants []string
	count     int    // of names made up
	quant     string // the last scale and zero point
}

func pick[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

func (g *generator) name(prefix string) string {
	g.count++
	return prefix + strconv.Itoa(g.count)
}

func randomModel(seed uint64, motifs []string) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), motifs: motifs}
	g.opset = pick(g, 11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 22, 23, 24)
	body, outputs := g.body([]string{"x", "z"}, 1+g.IntN(5), 0)
	batch := pick(g, "1", "1", "N", "N", "?")
	return fmt.Sprintf("<ir_version: 10, opset_import: [\"\" : %d]>\ng (float[%s,4,4,4] x, float[%s,4,4,4] z, bool flag) => (%s)\n<%s> {\n%s}",
		g.opset, batch, pick(g, batch, batch, "M"), strings.Join(outputs, ", "), strings.Join(append(g.constants, "bool yes = {1}"), ", "), body)
}

// body returns the nodes of a graph and its outputs. Some values inside a motif
// get another reader or become outputs, and so spoil the pattern.
func (g *generator) body(values []string, length, depth int) (nodes string, outputs []string) {
	var motif string
	for range length {
		x, z, prefix := values[len(values)-1], pick(g, values...), g.name("m")
		switch roll := g.IntN(12); {
		case roll == 0 && depth < 2:
			nodes += g.branch(prefix+"_y", values, depth)
			values = append(values, prefix+"_y")
			continue
		case roll < 3 && motif != "": // a common subexpression
			x = pick(g, values...)
		default:
			motif = g.chooseMotif()
		}
		text, inner := g.instantiate(motif, prefix, x, z)
		nodes += text
		values = append(values, prefix+"_y")
		switch v := pick(g, inner...); g.IntN(12) {
		case 0:
			nodes += fmt.Sprintf("%s = %s(%s)\n", g.name("dead"), pick(g, "Shape", "Identity", "Size"), v)
		case 1:
			if depth == 0 && v != prefix+"_y" {
				outputs = append(outputs, v)
			}
		}
	}
	return nodes, append(outputs, "float[] "+values[len(values)-1])
}

func (g *generator) branch(result string, values []string, depth int) string {
	graph := func() string {
		nodes, outputs := g.body(slices.Clone(values), 1+g.IntN(2), depth+1)
		return fmt.Sprintf("%s () => (%s) {\n%s}", g.name("branch"), outputs[0], nodes)
	}
	return fmt.Sprintf("%s = If(%s) <then_branch = %s, else_branch = %s>\n", result, pick(g, "flag", "yes"), graph(), graph())
}

var (
	choicePattern   = regexp.MustCompile(`\{[^{}]*\}`)
	localPattern    = regexp.MustCompile(`\b[a-z]\b`)
	constantPattern = regexp.MustCompile("`(\\w+)(?:\\[([\\d,]+)\\])?(?::([^`]+))?`")
	axesPattern     = regexp.MustCompile(`(\w+)\((.*), axes:(-?\d)\)`)
	quantPattern    = regexp.MustCompile(`QUANT|SAME`)
	resultPattern   = regexp.MustCompile(`(?m)^\w+`)
)

// chooseMotif returns a motif that the opset has the operators for, with its choices made.
func (g *generator) chooseMotif() string {
	since := map[string]int{"OrEqual": 12, "Split": 13, "Linear<": 13, "allowzero": 14, "HardSwish": 14, "CastLike": 15, "LayerNorm": 17, "Mish": 18}
	for {
		motif := pick(g, g.motifs...)
		for choicePattern.MatchString(motif) {
			motif = choicePattern.ReplaceAllStringFunc(motif, func(choice string) string {
				return pick(g, strings.Split(choice[1:len(choice)-1], "|")...)
			})
		}
		available := true
		for word, opset := range since {
			available = available && (g.opset >= opset || !strings.Contains(motif, word))
		}
		if available {
			return motif
		}
	}
}

// instantiate returns the nodes of a motif, and the names of their results.
func (g *generator) instantiate(motif, prefix, x, z string) (text string, results []string) {
	text = localPattern.ReplaceAllString(motif, prefix+"_$0")
	text = axesPattern.ReplaceAllStringFunc(text, func(call string) string {
		if g.opset < 13 || g.opset < 18 && strings.HasPrefix(call, "Reduce") {
			return axesPattern.ReplaceAllString(call, "$1<axes=[$3]>($2)")
		}
		return axesPattern.ReplaceAllString(call, "$1($2, `int64[1]:$3`)")
	})
	text = quantPattern.ReplaceAllStringFunc(text, g.quantization)
	text = constantPattern.ReplaceAllStringFunc(text, g.constant)
	text = strings.NewReplacer("X", x, "Z", z, "«", "{", "»", "}").Replace(text)
	return text + "\n", resultPattern.FindAllString(text, -1)
}

func (g *generator) quantization(word string) string {
	if word == "QUANT" {
		g.quant = g.constant(pick(g, "`float:0.1`", "`float:0.25`", "`float[1]:0.1`"))
		if zero := pick(g, "", "`uint8:0`", "`uint8:128`", "`uint8:128`", "`uint8:7`", "`int8:0`"); zero != "" {
			g.quant += ", " + g.constant(zero)
		}
	}
	return g.quant
}

// constant declares an initializer, and returns its name.
func (g *generator) constant(literal string) string {
	parts := constantPattern.FindStringSubmatch(literal)
	elem, dims, values := parts[1], parts[2], parts[3]
	if values == "" {
		count := 1
		for dim := range strings.SplitSeq(dims, ",") {
			size, _ := strconv.Atoi(dim)
			count *= max(size, 1)
		}
		for range count {
			values += "," + strconv.Itoa(1+g.IntN(9))
		}
		values = values[1:]
	}
	if dims != "" {
		elem += "[" + dims + "]"
	}
	name := g.name("k")
	g.constants = append(g.constants, fmt.Sprintf("%s %s = {%s}", elem, name, values))
	return name
}
