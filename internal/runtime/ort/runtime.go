package ort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/onnxtool/onnxtool/internal/runtime/ort/native"
)

// DefaultTimeout leaves room for an NPU compiler, which can take minutes.
const DefaultTimeout = 15 * time.Minute

// loadsPerWorker bounds what providers can leak in one process.
const loadsPerWorker = 2000

// Config says which runtime to start.
type Config struct {
	Library string        // a file or a folder; empty to search, see [Find]
	Plugins []string      // files or folders; empty to search
	Timeout time.Duration // for each request; 0 means DefaultTimeout
	Worker  string        // a program that imports this package; empty for the current one
}

// A Runtime is one ONNX Runtime in a worker process. It is safe for concurrent
// use, and serves one request at a time: start several to work in parallel.
type Runtime struct {
	program   string // of the worker
	libraries Libraries
	timeout   time.Duration
	folder    string
	version   string
	checked   sync.Map // holds the providers that Check has passed, in print

	mu     sync.Mutex
	worker *worker // nil between a crash and the next request
	closed bool
}

// Start finds the runtime and opens it. The caller must call Close.
func Start(ctx context.Context, c Config) (*Runtime, error) {
	if !native.Supported {
		return nil, fmt.Errorf("%w: this build cannot load native libraries; use one for Linux, macOS or Windows without the noort tag", ErrNotFound)
	}
	libraries, err := Find(c.Library, c.Plugins)
	if err != nil {
		return nil, err
	}
	program, err := workerProgram(c.Worker)
	if err != nil {
		return nil, fmt.Errorf("find the program for ONNX Runtime to work in: %w", err)
	}
	return start(ctx, program, libraries, cmp.Or(c.Timeout, DefaultTimeout))
}

// Fork starts the same runtime in another worker, which shares no state with this one. The caller must call Close.
func (r *Runtime) Fork(ctx context.Context) (*Runtime, error) {
	return start(ctx, r.program, r.libraries, r.timeout)
}

func start(ctx context.Context, program string, libraries Libraries, timeout time.Duration) (*Runtime, error) {
	folder, err := newFolder()
	if err != nil {
		return nil, fmt.Errorf("make a folder for ONNX Runtime to work in: %w", err)
	}
	r := &Runtime{program: program, libraries: libraries, timeout: timeout, folder: folder}
	if r.version, err = r.startWorker(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// newFolder returns an absolute path, as the worker may start in another directory.
func newFolder() (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "onnxtool-ort-")
}

// Version returns the runtime's version, such as "1.29.0".
func (r *Runtime) Version() string { return r.version }

// Libraries returns the files in use.
func (r *Runtime) Libraries() Libraries { return r.libraries }

// TempDir returns a folder for models on their way to the runtime. It is
// removed by Close, and by the worker if this process is killed.
func (r *Runtime) TempDir() string { return r.folder }

// Info registers the plugins and lists providers and devices.
func (r *Runtime) Info(ctx context.Context) (Info, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	answer, err := r.ask(ctx, native.Request{Verb: native.VerbInfo})
	for i, plugin := range answer.Info.Plugins {
		answer.Info.Plugins[i].Version = packageVersion(plugin.Path)
	}
	return answer.Info, err
}

// Close ends the worker, and with it every session.
func (r *Runtime) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.stopWorker()
	return os.RemoveAll(r.folder)
}

func (r *Runtime) startWorker(ctx context.Context) (version string, err error) {
	// Packages that come before native are initialised in the worker too. They start in our folder,
	// where they overwrite nothing of the program's. Only if they fail there do they get its files.
	if err = r.greet(ctx, r.folder); errors.Is(err, ErrCrashed) && isFolder(startFolder) {
		err = r.greet(ctx, startFolder)
	}
	var answer reply
	if err == nil {
		answer, err = r.ask(ctx, native.Request{Verb: native.VerbOpen, Libraries: r.libraries})
	}
	if err != nil {
		r.stopWorker()
	}
	return answer.Version, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// greet starts a process in dir and waits until it has become a worker, so that a failure before then is not laid to the library.
func (r *Runtime) greet(ctx context.Context, dir string) (err error) {
	if r.worker, err = spawn(r.program, dir, r.folder, r.libraries); err != nil {
		return fmt.Errorf("start a process for ONNX Runtime: %w", err)
	}
	answer, err := r.ask(ctx, native.Request{Verb: native.VerbGreet, Folder: r.folder})
	switch {
	case errors.Is(err, ErrCrashed), errors.Is(err, ErrTimeout):
		return fmt.Errorf("%w; that was in the start-up code of %s, which was run as the runtime's child process; live.Config.Worker can name an onnxtool command in its place", err, r.program)
	case err == nil && answer.Protocol != native.Protocol:
		return fmt.Errorf("%s is of another release of onnxtool, and cannot be the runtime's child process; build both from one release", r.program)
	}
	return err
}

func (r *Runtime) stopWorker() {
	if r.worker != nil {
		r.worker.stop()
		r.worker = nil
	}
}

// ask makes one request, of a new worker if need be. The caller holds r.mu.
func (r *Runtime) ask(ctx context.Context, q native.Request) (reply, error) {
	if r.closed {
		return reply{}, errors.New("the runtime is closed")
	}
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	if r.worker == nil {
		if _, err := r.startWorker(ctx); err != nil {
			return reply{}, err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("%w within %v", ErrTimeout, r.timeout))
	defer cancel()
	answer, err := r.worker.exchange(ctx, q)
	if err != nil {
		r.stopWorker()
		return reply{}, err
	}
	return answer, errorIn(answer.Reply)
}
