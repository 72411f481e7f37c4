package report_test

import (
	"encoding/json"
	"fmt"
	"log"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/report"
)

func analyzed() (*graph.Model, *epcompat.Report) {
	m, err := graph.Unmarshal([]byte(`<ir_version: 10, opset_import: ["": 21]>
		g (float[1,8] x) => (float[1,8] y) { r = Relu(x) e = Erf(r) y = Neg(e) }`), onnxpb.Syntax)
	if err != nil {
		log.Fatal(err)
	}
	r, err := epcompat.Analyze(m, epcompat.Target{EP: "qnn"}, epcompat.Options{SkipRemedies: true})
	if err != nil {
		log.Fatal(err)
	}
	return m, r
}

// A gate for CI, with a comment for the pull request and figures for a dashboard.
func ExampleCompatMarkdown() {
	_, r := analyzed()
	passed := epcompat.Gates{MaxPartitions: new(1)}.Judge(r)

	var comment strings.Builder
	if err := report.CompatMarkdown(&comment, report.Options{Model: "net"}, r); err != nil {
		log.Fatal(err)
	}
	copies, err := json.Marshal(r.Boundaries)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(passed, strings.Contains(comment.String(), "**Gate missed**"))
	fmt.Println(string(copies))
	// Output:
	// false true
	// [{"name":"r","to":"cpu","bytes":32},{"name":"e","to":"ep","bytes":32}]
}

func ExampleNode() {
	m, r := analyzed()
	var text strings.Builder
	if err := report.Node(&text, m.Graph().Value("y").Producer(), r); err != nil {
		log.Fatal(err)
	}
	first, _, _ := strings.Cut(text.String(), "\n")
	fmt.Println(first)
	// Output: #2 Neg on qnn:npu v73: qnn, partition 2
}

func ExampleDraw() {
	m, r := analyzed()
	picture, err := report.Draw(m, report.PictureOptions{Title: "net", Reports: []*epcompat.Report{r}})
	if err != nil {
		log.Fatal(err)
	}
	var page strings.Builder
	if err := picture.WritePage(&page); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(page.String(), "split in 2"))
	// Output: true
}
