package sym

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func mustParse(t testing.TB, text string) Expr {
	t.Helper()
	e, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestNormalForm(t *testing.T) {
	for _, c := range [][2]string{
		{"sequence + past", "past + sequence"},
		{"(a + b) * (a - b)", "a * a - b * b"},
		{"(height - 1) // 2 + 1", "(height + 1) // 2"},
		{"((h + 1) // 2 + 1) // 2", "(h + 3) // 4"},
		{"(h - 4) // 4 + 1", "h // 4"},
		{"(6 * a + 4) // 4", "(3 * a) // 2 + 1"},
		{"h + (7 - h % 7) % 7", "7 * ((h + 6) // 7)"},
		{"(h + (7 - h % 7) % 7) // 7", "(h + 6) // 7"},
		{"(4 * a) % 2", "0"},
		{"b * (p + s) * 64 // (b * 8)", "8 * p + 8 * s"},
		{"(a * a - b * b) // (a + b)", "a - b"},
		{"a * b // (a * c)", "b // c"},
		{"a // -2", "-((a + 1) // 2)"},
		{"max(a, a + b)", "a + b"},
		{"max(b + 1, a + 1)", "max(a, b) + 1"},
		{"max(min(s, 512), s)", "s"},
		{"max(max(a, b), a)", "max(a, b)"},
		{"min(h, 7 * ((h + 6) // 7))", "h"},
		{"min(h % 7, 6)", "h - 7 * (h // 7)"},
		{"s - max(s - 1, 0)", "min(s, 1)"},
		{"max(h - 3, 0) + min(h, 3)", "h"},
		{"h + h % 2", "2 * ((h + 1) // 2)"},
		{"h // 4 - h // 8", "(h + 4) // 8"},
		{"min(a, 0)", "0"},
		{"3 - a", "3 - a"},
	} {
		got := mustParse(t, c[0])
		if got.String() != c[1] || got != mustParse(t, c[1]) {
			t.Errorf("%s = %s, want %s", c[0], got, c[1])
		}
	}
}

func TestUnknownResults(t *testing.T) {
	large := Name("x")
	for i := range 40 {
		large = Mul(large, Add(Name("x"), Name(string(rune('a'+i%20)))))
	}
	for name, e := range map[string]Expr{
		"unknown operand": Add(Expr{}, Int(1)),
		"zero divisor":    FloorDiv(Name("a"), Int(0)),
		"sum overflows":   Add(Int(math.MaxInt64), Int(2)),
		"coefficient":     Mul(Mul(Name("a"), Int(math.MaxInt64)), Int(2)),
		"negated minimum": FloorDiv(Int(math.MinInt64), Int(-1)),
		"too large":       large,
	} {
		if e.Known() {
			t.Errorf("%s: got %s, want unknown", name, e)
		}
	}
}

func TestNames(t *testing.T) {
	if got := mustParse(t, "max(b, a // 2) * b").Names(); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("names = %v", got)
	}
	odd := Name("past + 1")
	if got := odd.String() + "; " + Mul(odd, Int(2)).String(); got != "past + 1; 2 * (past + 1)" {
		t.Errorf("odd name prints as %s", got)
	}
}

func TestPositiveNames(t *testing.T) {
	n, past := PositiveName("n"), Name("past")
	if got := Min(Int(1), n); !got.Is(1) {
		t.Errorf("min(1, n) = %s", got)
	}
	if !LessEqual(past, Mul(past, n)) || LessEqual(n, Mul(past, n)) || !Less(Int(0), CeilDiv(n, Int(7))) {
		t.Error("only a positive factor makes a product no smaller")
	}
}

func TestTally(t *testing.T) {
	for _, c := range [][3]string{
		{"3", "5", "5"},
		{"100 * b + 8", "200 * b", "200 * b"},
		{"4 * s * s + s", "64 * s", "4 * s * s + 64 * s"},
	} {
		var a, b Tally
		a.Add(mustParse(t, c[0]+" + x"))
		a.Sub(Name("x"))
		b.Add(mustParse(t, c[1]))
		if a.Raise(&b); a.Expr() != mustParse(t, c[2]) {
			t.Errorf("%s raised to %s = %s, want %s", c[0], c[1], a.Expr(), c[2])
		}
	}
}

func TestIntegersDoNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() {
		_ = Max(Mod(Mul(Add(Int(3), Int(4)), Int(5)), Int(6)), FloorDiv(Int(-7), Int(2)))
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// randomExpr returns an expression and its value, computed independently.
func randomExpr(r *rand.Rand, values map[string]int64, depth int) (Expr, int64) {
	if depth == 0 || r.IntN(6) == 0 {
		if r.IntN(2) == 0 {
			name := string(rune('a' + r.IntN(3)))
			if name == "c" {
				return PositiveName(name), values[name]
			}
			return Name(name), values[name]
		}
		n := r.Int64N(12) - 3
		return Int(n), n
	}
	a, x := randomExpr(r, values, depth-1)
	b, y := randomExpr(r, values, r.IntN(depth))
	quotient := int64(math.Floor(float64(x) / float64(y)))
	switch op := r.IntN(7); {
	case op == 0:
		return Sub(a, b), x - y
	case op == 1:
		return Mul(a, b), x * y
	case op == 2:
		return Min(a, b), min(x, y)
	case op == 3:
		return Max(a, b), max(x, y)
	case op == 4 && y != 0:
		return FloorDiv(a, b), quotient
	case op == 5 && y != 0:
		return Mod(a, b), x - y*quotient
	}
	return Add(a, b), x + y
}

func TestSimplificationKeepsValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		values := map[string]int64{"a": r.Int64N(3), "b": r.Int64N(9), "c": 1 + r.Int64N(1+r.Int64N(40))}
		e, want := randomExpr(r, values, 4)
		if !e.Known() {
			continue
		}
		for _, form := range []Expr{e, mustParse(t, e.String())} {
			if got, ok := form.Eval(values); !ok || got != want {
				t.Fatalf("%s at %v = %d, %t; want %d", form, values, got, ok, want)
			}
		}
		if e.NonNegative() && want < 0 {
			t.Fatalf("%s is said to be non-negative, but is %d at %v", e, want, values)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for _, text := range []string{"", "a +", "a b", "(a", "min(a,", "1x", "a // 0", "a / 2"} {
		if e, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %s, want an error", text, e)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("max(a, (h - 1) // 2 + 1) * -b % 7")
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := Parse(text); err == nil && !e.Known() {
			t.Errorf("Parse(%q) gave neither a value nor an error", text)
		}
	})
}

func TestBroadcast(t *testing.T) {
	for text, want := range map[string]string{
		"broadcast(b, a)":               "broadcast(a, b)",
		"broadcast(broadcast(a, b), a)": "broadcast(a, b)",
		"broadcast(a, min(a, 512))":     "a",
		"broadcast(a + 1, b + 1)":       "max(a, b) + 1",
		"broadcast(a, 1)":               "a",
		"broadcast(a, 3)":               "3",
		"broadcast(1, 0)":               "0",
	} {
		if e, err := Parse(text); err != nil || e.String() != want {
			t.Errorf("%s gives %s, %v; want %s", text, e, err, want)
		}
	}
	if size, known := Broadcast(Name("a"), Name("b")).Eval(map[string]int64{"a": 1, "b": 0}); !known || size != 0 {
		t.Errorf("1 with 0 gives %d", size)
	}
}
