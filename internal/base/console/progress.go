package console

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

const (
	progressDelay    = 400 * time.Millisecond // quick work shows nothing
	progressInterval = 100 * time.Millisecond
)

// A Progress keeps one line of status on a terminal. Elsewhere it does nothing,
// unless ONNXTOOL_PROGRESS=1 says that a program, such as our Python module, passes it on.
type Progress struct {
	mutex         sync.Mutex
	status        string
	stop, stopped chan struct{}
}

// StartProgress shows status and the time taken until Stop is called.
func StartProgress(w io.Writer, status string) *Progress {
	p := &Progress{status: status}
	if isTerminal(w) || os.Getenv("ONNXTOOL_PROGRESS") == "1" {
		p.stop, p.stopped = make(chan struct{}), make(chan struct{})
		go p.show(w)
	}
	return p
}

func (p *Progress) show(w io.Writer) {
	const clearLine = "\r\x1b[K"
	defer close(p.stopped)
	start := time.Now()
	for wait := progressDelay; ; wait = progressInterval {
		select {
		case <-p.stop:
			_, _ = io.WriteString(w, clearLine)
			return
		case <-time.After(wait):
			p.mutex.Lock()
			_, _ = fmt.Fprintf(w, "%s%s (%.0f s)", clearLine, Shorten(Safe(p.status), 68), time.Since(start).Seconds())
			p.mutex.Unlock()
		}
	}
}

// Set replaces the status.
func (p *Progress) Set(status string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.status = status
}

// Stop clears the line.
func (p *Progress) Stop() {
	if p.stop != nil {
		close(p.stop)
		<-p.stopped
		p.stop = nil
	}
}
