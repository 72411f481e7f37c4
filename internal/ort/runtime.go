package ort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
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
}

// A Runtime is one ONNX Runtime in a worker process. It is safe for concurrent
// use, and serves one request at a time: start several to work in parallel.
type Runtime struct {
	libraries Libraries
	timeout   time.Duration
	folder    string
	version   string

	mu     sync.Mutex
	worker *worker // nil between a crash and the next request
	closed bool
}

// Start finds the runtime and opens it. The caller must call Close.
func Start(ctx context.Context, c Config) (*Runtime, error) {
	if !supported {
		return nil, fmt.Errorf("%w: this build cannot load native libraries; use one for Linux, macOS or Windows without the noort tag", ErrNotFound)
	}
	libraries, err := Find(c.Library, c.Plugins)
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", folderPrefix)
	if err != nil {
		return nil, fmt.Errorf("make a folder for ONNX Runtime to work in: %w", err)
	}
	r := &Runtime{libraries: libraries, timeout: cmp.Or(c.Timeout, DefaultTimeout), folder: folder}
	if r.version, err = r.startWorker(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Version returns the runtime's version, such as "1.29.0".
func (r *Runtime) Version() string { return r.version }

// Libraries returns the files in use.
func (r *Runtime) Libraries() Libraries { return r.libraries }

// TempDir returns a folder for models on their way to the runtime. It is
// removed by Close, and by the worker if this process is killed.
func (r *Runtime) TempDir() string { return r.folder }

// Close ends the worker, and with it every session.
func (r *Runtime) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.stopWorker()
	return os.RemoveAll(r.folder)
}

func (r *Runtime) startWorker(ctx context.Context) (version string, err error) {
	if r.worker, err = spawn(r.folder, r.libraries); err != nil {
		return "", fmt.Errorf("start a process for ONNX Runtime: %w", err)
	}
	answer, err := r.ask(ctx, request{Verb: verbOpen, Libraries: r.libraries})
	if err != nil {
		r.stopWorker()
	}
	return answer.Version, err
}

func (r *Runtime) stopWorker() {
	if r.worker != nil {
		r.worker.stop()
		r.worker = nil
	}
}

// ask makes one request, of a new worker if need be. The caller holds r.mu.
func (r *Runtime) ask(ctx context.Context, q request) (reply, error) {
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
	return answer, answer.err()
}
