//go:build !noort && (linux || darwin || windows) && (amd64 || arm64)

package native

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
)

// Supported says whether this build can load native libraries.
const Supported = true

// A worker is whatever program imports this package, a test included, so this
// is the only place where it can be caught. Nothing below may have C call back
// into Go: such calls wait until initialisation is over.
func init() {
	var in, out uintptr
	if pipes := os.Getenv(WorkerVariable); pipes == "" {
		return
	} else if _, err := fmt.Sscanf(pipes, "%d,%d", &in, &out); err == nil {
		serve(os.NewFile(in, "requests"), os.NewFile(out, "replies"))
	}
}

// serve answers requests, and never returns.
func serve(in, out *os.File) {
	signal.Ignore(os.Interrupt) // the parent decides what an interrupt means
	pipe, requests := NewPipe(in, out), make(chan Request)
	// Reading goes on during a request, to notice at once that the parent is gone.
	go func() {
		var buffer []byte // the parent waits for each reply, so no two requests need it at once
		for folder := ""; ; {
			q, err := pipe.receiveRequest(&buffer)
			if err != nil {
				leave(folder)
			}
			folder = cmp.Or(q.Folder, folder)
			requests <- q
		}
	}()
	s := &server{sessions: map[int]handle{}}
	for q := range requests {
		if r := s.answer(q); pipe.Send(r, r.Values) != nil {
			leave(s.folder)
		}
		s.release(s.sending)
		s.sending = nil
	}
}

// leave ends a worker whose parent has died, and tidies up in its place.
func leave(folder string) {
	if folder != "" {
		_ = os.Chdir(filepath.Dir(folder)) // there is nobody left to tell of a failure
		_ = os.RemoveAll(folder)
	}
	os.Exit(1)
}

// The runtime's log levels.
const (
	logVerbose = 0
	logError   = 3
)

// A server is the state of a worker.
type server struct {
	caller
	folder         string
	libraries      Libraries
	env, allocator handle

	info    *Info    // nil until the plugins are registered
	devices []handle // one for each of info.Devices

	validatesApart *bool // see divertCompiler; nil until known

	sessions    map[int]handle
	lastSession int
	sending     []handle // values whose memory the reply points into
}

func (s *server) answer(q Request) (r Reply) {
	blame := FaultModel
	switch q.Verb {
	case VerbGreet:
		s.folder, r.Protocol, blame = q.Folder, Protocol, FaultLibrary
		s.fail(os.Chdir(q.Folder))
	case VerbOpen:
		r.Version, blame = s.open(q.Libraries), FaultLibrary
	case VerbInfo:
		r.Info, blame = *s.discover(), FaultLibrary
	case VerbLoad:
		r, blame = s.load(q.Model, q.Options)
	case VerbRun:
		r.Values = s.run(s.sessions[q.Session], q.Inputs, q.Outputs)
	case VerbTime:
		r.Times, r.PeakBytes = s.time(s.sessions[q.Session], q), peakMemory()
	case VerbRelease:
		s.get(fnReleaseSession, s.sessions[q.Session])
		delete(s.sessions, q.Session)
		returnMemory()
	}
	if err := s.take(); err != nil {
		return Reply{Fault: blame, Message: err.Error()}
	}
	return r
}

func (s *server) open(libraries Libraries) (version string) {
	s.libraries = libraries
	if s.table, version, s.err = openAPI(libraries.Runtime); s.err != nil {
		return ""
	}
	s.env = s.out(fnCreateEnv, logError, "onnxtool")
	s.do(fnDisableTelemetryEvents, s.env)
	s.allocator = s.out(fnGetAllocatorWithDefaultOptions)
	return version
}
