package cli

import (
	"fmt"
	"io"

	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/live"
)

// A statusLine says on a terminal what the command is doing, until it does something else or writes anything.
// The zero value shows nothing.
type statusLine struct {
	terminal io.Writer
	progress *console.Progress
}

// show begins a step, whose time counts from now.
func (s *statusLine) show(step string) {
	s.clear()
	if s.terminal != nil {
		s.progress = console.StartProgress(s.terminal, step)
	}
}

// update tells how far the step has come.
func (s *statusLine) update(text string) {
	if s.progress != nil {
		s.progress.Set(text)
	}
}

// follow returns a function that shows the library's progress. Each new step starts the clock again.
func (s *statusLine) follow() live.Progress {
	var shown string
	return func(step string, done, total int) {
		if step != shown || s.progress == nil {
			s.show(step)
			shown = step
		}
		if total > 1 {
			s.update(fmt.Sprintf("%s: %d of %d", step, done, total))
		}
	}
}

func (s *statusLine) clear() {
	if s.progress != nil {
		s.progress.Stop()
		s.progress = nil
	}
}

// before returns a writer that clears the line before it writes to w.
func (s *statusLine) before(w io.Writer) io.Writer { return clearingWriter{s, w} }

type clearingWriter struct {
	status *statusLine
	to     io.Writer
}

func (c clearingWriter) Write(data []byte) (int, error) {
	c.status.clear()
	return c.to.Write(data)
}
