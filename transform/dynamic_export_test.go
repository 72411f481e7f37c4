package transform_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/transform"
)

var exportMacro = regexp.MustCompile(`\$(\w*)\(([^):]*):?([^)]*)\)`)

// export returns a case of dynamic.txtar at these sizes.
func export(t *testing.T, text string, sizes map[string]int64) *graph.Model {
	t.Helper()
	value := func(text string) int64 {
		e, _ := sym.Parse(text)
		n, _ := e.Eval(sizes)
		return n
	}
	return modeltest.Parse(t, exportMacro.ReplaceAllStringFunc(text, func(macro string) string {
		parts := exportMacro.FindStringSubmatch(macro)
		if parts[1] == "" {
			return fmt.Sprint(value(parts[2]))
		}
		list := make([]string, value(parts[2]))
		for i := range list {
			numbers := map[string]any{"zeros": 0, "count": i, "repeat": value(parts[3]), "noise": fmt.Sprintf("%.3f", math.Sin(float64(i*i+1)))}
			list[i] = fmt.Sprint(numbers[parts[1]])
		}
		return strings.Join(list, ",")
	}))
}

// TestMakeDynamicGivesTheExportAtOtherSizes also starts from a model whose inputs have the names already.
func TestMakeDynamicGivesTheExportAtOtherSizes(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/dynamic.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		header := append(strings.Split(file.Name, " | "), "")
		for _, batch := range strings.Fields(header[2]) {
			size, _ := strconv.ParseInt(batch, 10, 64)
			c := exportCase{string(file.Data), strings.Fields(header[1]), map[string]int64{"B": size, "T": 6}, header[3]}
			t.Run(header[0]+" at "+batch, func(t *testing.T) { c.test(t, false) })
			if slices.Contains([]string{"lstm states", "unflatten", "heads", "expand", "a weight for each row"}, header[0]) {
				t.Run(header[0]+" named at "+batch, func(t *testing.T) { c.test(t, true) })
			}
		}
	}
}

type exportCase struct {
	text    string
	freed   []string
	old     map[string]int64
	outcome string
}

func (c exportCase) test(t *testing.T, named bool) {
	m := export(t, c.text, c.old)
	var axes []transform.DynamicAxis
	for _, name := range c.freed {
		axis := transform.DynamicAxis{Name: name}
		if name == "T" {
			axis.Input, axis.Axis = "x", 1
		}
		if axes = append(axes, axis); named {
			typ := m.Graph().Value("x").Type()
			typ.Shape = slices.Replace(slices.Clone(typ.Shape), axis.Axis, axis.Axis+1, graph.Named(name))
			m.Graph().Value("x").SetType(typ)
		}
	}
	report, err := transform.MakeDynamic(m, axes)
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Stuck) > 0 != (c.outcome == "stuck") || len(report.Limits) > 0 != (c.outcome == "limited") {
		t.Fatalf("%+v\n%s", report, modeltest.Text(t, m))
	} else if err := transform.StaysValid(m, export(t, c.text, c.old)); err != nil {
		t.Fatal(err)
	} else if c.outcome == "stuck" {
		return
	}
	others := []map[string]int64{c.old, {"B": 3, "T": 5}, {"B": 5, "T": 11}}
	if c.outcome == "limited" {
		others = others[:2]
	}
	for _, other := range others {
		sizes := map[string]int64{"B": c.old["B"], "T": c.old["T"]}
		for _, name := range c.freed {
			sizes[name] = other[name]
		}
		ruletest.SameResults(t, export(t, c.text, sizes), m)
	}
}
