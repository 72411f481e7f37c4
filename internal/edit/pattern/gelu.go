package pattern

import "github.com/onnxtool/onnxtool/graph"

// A Gelu is (X * Half) * (Erf(X / Root) + One), or the same with Half applied
// last. It is a Gelu if the three constants are 0.5, √2 and 1.
type Gelu struct {
	X, Root, One, Half *graph.Value
	// Nodes starts with the Div and ends with the Mul that gives the result.
	Nodes []*graph.Node
	// HalfLast tells the second form from the first.
	HalfLast bool
}

// MatchGelu matches from the Div.
func MatchGelu(div *graph.Node) (Gelu, bool) {
	if !div.Is("Div") {
		return Gelu{}, false
	}
	erf := Next(div, "Erf")
	add := Next(erf, "Add")
	mul := Next(add, "Mul")
	if mul == nil {
		return Gelu{}, false
	}
	g := Gelu{X: div.Input(0), Root: div.Input(1), One: Other(add, erf.Output(0))}
	factor := Other(mul, add.Output(0))
	if halve := Next(mul, "Mul"); factor == g.X && halve != nil {
		g.Half, g.HalfLast = Other(halve, mul.Output(0)), true
		g.Nodes = []*graph.Node{div, erf, add, mul, halve}
	} else if halve := factor.Producer(); halve.Is("Mul") && Reader(factor) == mul {
		g.Half = Other(halve, g.X)
		g.Nodes = []*graph.Node{div, erf, add, halve, mul}
	}
	return g, g.X != nil && g.Root != nil && g.One != nil && g.Half != nil
}
