package limits_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/model/limits"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// chain has functions F0 to F<length>, of which all but the last have this body. NEXT stands for the next one.
func chain(length int, body string) string {
	const imports = `opset_import: ["" : 21, "l" : 1]`
	text := `<ir_version: 10, ` + imports + `> g (bool x) => (bool y) { y = l.F0(x) }`
	for i := range length + 1 {
		if i == length {
			body = `y = If<then_branch: graph = @b, else_branch: graph = @b>(x)`
		}
		text += fmt.Sprintf(` <domain: "l", %s> F%d <b> (x) => (y) { %s }`, imports, i, strings.ReplaceAll(body, "NEXT", fmt.Sprint("l.F", i+1)))
	}
	return text
}

func TestExpansion(t *testing.T) {
	const once, twice = `y = NEXT(x)`, `a = NEXT(x) y = NEXT(a)`
	const passing = `y = NEXT<b = d () => (z) { z = If<then_branch: graph = @b, else_branch: graph = @b>(x) }>(x)`
	for _, c := range []struct{ name, model, want string }{
		{"calls count too", chain(3, twice), "23 <nil>"},
		{"a graph counts once for each reference", chain(1, passing), "5 <nil>"},
		{"as deep as allowed", chain(99, once), "101 <nil>"},
		{"too deep", chain(100, once), "100 deep"},
		{"doubling calls", chain(70, twice), "expand to more than"},
		{"doubling graphs", chain(70, passing), "expand to more than"},
		{"recursion", chain(1, `y = l.F0(x)`), "calls itself"},
	} {
		if got := fmt.Sprintln(limits.Expansion(modeltest.Parse(t, c.model))); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
