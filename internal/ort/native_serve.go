//go:build !noort && (linux || darwin || windows) && (amd64 || arm64)

package ort

import (
	"encoding/gob"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
)

const supported = true

// A worker is whatever program imports this package, a test included, so this
// is the only place where it can be caught. Nothing below may have C call back
// into Go: such calls wait until initialisation is over.
func init() {
	var in, out uintptr
	if pipes := os.Getenv(workerVariable); pipes == "" {
		return
	} else if _, err := fmt.Sscanf(pipes, "%d,%d", &in, &out); err == nil {
		serve(os.NewFile(in, "requests"), os.NewFile(out, "replies"))
	}
}

// serve answers requests, and never returns.
func serve(in, out *os.File) {
	signal.Ignore(os.Interrupt) // the parent decides what an interrupt means
	requests := make(chan request)
	// Reading goes on during a request, to notice at once that the parent is gone.
	go func() {
		decoder := gob.NewDecoder(in)
		for {
			var q request
			if decoder.Decode(&q) != nil {
				leave()
			}
			requests <- q
		}
	}()
	s := &server{sessions: map[int]handle{}}
	encoder := gob.NewEncoder(out)
	for q := range requests {
		if encoder.Encode(s.answer(q)) != nil {
			leave()
		}
	}
}

// leave ends a worker whose parent has died, and tidies up in its place.
func leave() {
	if folder, err := os.Getwd(); err == nil && strings.HasPrefix(filepath.Base(folder), folderPrefix) {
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
	libraries      Libraries
	env, allocator handle

	info    *Info    // nil until the plugins are registered
	devices []handle // one for each of info.Devices

	validatesApart *bool // see divertCompiler; nil until known

	sessions    map[int]handle
	lastSession int
}

func (s *server) answer(q request) (r reply) {
	blame := faultModel
	switch q.Verb {
	case verbOpen:
		r.Version, blame = s.open(q.Libraries), faultLibrary
	case verbInfo:
		r.Info, blame = *s.discover(), faultLibrary
	case verbLoad:
		r, blame = s.load(q.Model, q.Options)
	case verbRun:
		r.Values = s.run(s.sessions[q.Session], q.Inputs, q.Outputs)
	case verbRelease:
		s.get(fnReleaseSession, s.sessions[q.Session])
		delete(s.sessions, q.Session)
	}
	if err := s.take(); err != nil {
		return reply{Fault: blame, Message: err.Error()}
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
