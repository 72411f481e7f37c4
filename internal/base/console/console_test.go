package console

import (
	"errors"
	"strings"
	"testing"
)

func TestFormatting(t *testing.T) {
	for _, c := range [][2]string{
		{Safe("a\x1b[31m\n\xe9\u202e\"é\""), `a\x1b[31m\n\xe9\u202e"é"`},
		{Shorten("abcdefghij", 5), "ab…ij"},
		{Number(-123456), "-123,456"},
		{Count(2, "copy"), "2 copies"},
		{Count(1, "node"), "1 node"},
		{Magnitude(999), "999"},
		{Bytes(999_960), "1.0 MB"},
		{Percent(0.9999), ">99.9%"},
		{strings.Join(wrap("one two three", 8), "|"), "one two|three"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestPrinterEscapesEveryArgumentAndAlignsColours(t *testing.T) {
	var out strings.Builder
	p := &Printer{&out, true}
	p.Printf("%s %v %d\n", "\x1b", errors.New("\n"), 7)
	table := &Table{Indent: 1, Align: "lr"}
	table.Row(Bad("x\t"), 1)
	table.Row("long", 100)
	p.Table(table)
	if want := "\\x1b \\n 7\n \x1b[1;31mx\\t\x1b[0m     1\n long  100\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
