package scan

import (
	"slices"
	"testing"
)

func TestTokens(t *testing.T) {
	want := []Token{
		{Word, "a_1", 0}, {Symbol, "=>", 3}, {Int, "-3", 6}, {Float, "1.5e-3", 9},
		{Float, "-inf", 20}, {String, `"#`, 25}, {Symbol, "é", 30},
	}
	var got []Token
	for s := New("a_1=> -3 1.5e-3 # x\n-inf \"\\\"#\"é"); s.Kind != End; {
		got = append(got, s.Next())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestFirstFailureEndsTheText(t *testing.T) {
	s := New("(\n  x )")
	s.Expect("(")
	s.Expect(")")
	s.Expect("]")
	if want := `line 2, column 3: expected ")", found "x"`; s.Kind != End || s.Err().Error() != want {
		t.Errorf("at %v with error %q, want %q", s.Token, s.Err(), want)
	}
}
