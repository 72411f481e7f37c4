package console

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// Styled is text with a colour, which shows only on a terminal.
type Styled struct{ code, text string }

// Bold marks a heading or a verdict.
func Bold(text string) Styled { return Styled{"1", text} }

// Faint marks a detail.
func Faint(text string) Styled { return Styled{"2", text} }

// Good marks success.
func Good(text string) Styled { return Styled{"1;32", text} }

// Caution marks a warning.
func Caution(text string) Styled { return Styled{"1;33", text} }

// Bad marks a failure.
func Bad(text string) Styled { return Styled{"1;31", text} }

// A Printer writes text in which every argument has been made Safe.
type Printer struct {
	io.Writer
	Colour bool
}

// isTerminal reports whether w is a terminal that understands escape codes.
func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd())) && enableEscapes(file)
}

// NewPrinter uses colour if w is a terminal and NO_COLOR is not set.
func NewPrinter(w io.Writer) *Printer {
	return &Printer{w, os.Getenv("NO_COLOR") == "" && isTerminal(w)}
}

// Write lets text print to w, in colour if w is a Printer with colour or NewPrinter would use it. It returns w's first error.
func Write(w io.Writer, text func(*Printer)) error {
	p, ok := w.(*Printer)
	if !ok {
		p = NewPrinter(w)
	}
	buffered := bufio.NewWriter(w)
	text(&Printer{buffered, p.Colour})
	return buffered.Flush()
}

// Printf is like fmt.Printf. Only the format may hold line breaks.
func (p *Printer) Printf(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch arg.(type) {
		case int, int32, int64, uint64, float32, float64, bool:
			safe[i] = arg
		default:
			safe[i], _ = p.render(arg)
		}
	}
	_, _ = fmt.Fprintf(p.Writer, format, safe...)
}

func (p *Printer) render(arg any) (text string, width int) {
	styled, ok := arg.(Styled)
	if !ok {
		styled.text = fmt.Sprint(arg)
	}
	text = Safe(styled.text)
	width = utf8.RuneCountInString(text)
	if ok && p.Colour {
		text = "\x1b[" + styled.code + "m" + text + "\x1b[0m"
	}
	return text, width
}

const paragraphWidth = 100

// Paragraph writes wrapped text after a lead, under which the later lines hang.
func (p *Printer) Paragraph(lead, text string) {
	width := utf8.RuneCountInString(lead)
	for _, line := range wrap(Safe(text), paragraphWidth-width) {
		p.Printf("%s%s\n", lead, line)
		lead = strings.Repeat(" ", width)
	}
}

// A Table aligns rows in columns.
type Table struct {
	Indent int
	// Align has 'r' for each column that is aligned right, as in "lrr".
	Align string
	rows  [][]any
}

// Row adds a row. A cell is Styled, or anything that fmt prints.
func (t *Table) Row(cells ...any) { t.rows = append(t.rows, cells) }

// Header adds a row of column titles.
func (t *Table) Header(titles ...string) {
	cells := make([]any, len(titles))
	for i, title := range titles {
		cells[i] = Faint(title)
	}
	t.Row(cells...)
}

// Table writes the rows.
func (p *Printer) Table(t *Table) {
	var widths []int
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			_, width := p.render(cell)
			widths[i] = max(widths[i], width)
		}
	}
	for _, row := range t.rows {
		line := strings.Repeat(" ", t.Indent)
		for i, cell := range row {
			text, width := p.render(cell)
			padding := strings.Repeat(" ", widths[i]-width)
			if i < len(t.Align) && t.Align[i] == 'r' {
				line += padding + text + "  "
			} else {
				line += text + padding + "  "
			}
		}
		_, _ = io.WriteString(p.Writer, strings.TrimRight(line, " ")+"\n")
	}
}
