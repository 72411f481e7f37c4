package ort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/internal/runtime/ort/native"
)

// A worker is the parent's end of a worker process.
type worker struct {
	cmd     *exec.Cmd
	pipe    *native.Pipe
	logPath string
	stop    func() // kills the process and waits for it; may be called again

	loads, sessions int // all so far, and those still open
}

// startFolder is where this program's packages were initialised.
var startFolder, _ = os.Getwd()

// workerProgram returns the absolute path of the named program, or of the current one.
func workerProgram(name string) (string, error) {
	if name == "" {
		return os.Executable()
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func spawn(program, dir, folder string, libraries Libraries) (*worker, error) {
	w := &worker{cmd: exec.Command(program), logPath: filepath.Join(folder, "log")}
	w.cmd.Dir = dir
	log, logErr := os.OpenFile(w.logPath, os.O_CREATE|os.O_TRUNC|os.O_WRONLY|os.O_APPEND, 0o600)
	childIn, toChild, inErr := os.Pipe()
	fromChild, childOut, outErr := os.Pipe()
	defer closeAll(log, childIn, childOut)
	err := errors.Join(logErr, inErr, outErr)
	if err == nil {
		w.cmd.Stdout, w.cmd.Stderr = log, log
		err = w.start(childIn, childOut, libraries)
	}
	if err != nil {
		closeAll(toChild, fromChild)
		return nil, err
	}
	widen(toChild)
	widen(fromChild)
	w.pipe = native.NewPipe(fromChild, toChild)
	w.stop = sync.OnceFunc(func() {
		_ = w.cmd.Process.Kill() // it may be dead already
		_ = w.cmd.Wait()
		closeAll(toChild, fromChild)
	})
	return w, nil
}

func (w *worker) start(in, out *os.File, libraries Libraries) error {
	inFD, outFD, err := inherit(w.cmd, in, out)
	if err != nil {
		return err
	}
	w.cmd.Env = append(os.Environ(),
		fmt.Sprintf("%s=%d,%d", native.WorkerVariable, inFD, outFD),
		"ORT_DISABLE_TELEMETRY=1",
		"GOTRACEBACK=none")
	w.cmd.Env = append(w.cmd.Env, loaderEnvironment(libraries)...)
	return w.cmd.Start()
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // nothing is buffered, and a nil file is harmless
	}
}

// exchange sends a request and waits for the reply. After an error the worker
// is dead.
func (w *worker) exchange(ctx context.Context, q native.Request) (reply, error) {
	if q.Verb != native.VerbGreet { // a new process may have spoken already
		_ = os.Truncate(w.logPath, 0) // at worst the log starts with older lines
	}
	spare := context.AfterFunc(ctx, w.stop)
	var answer reply
	err := w.pipe.Send(q, q.Values())
	if err == nil {
		answer, err = receive(w.pipe)
	}
	if !spare() {
		w.stop()
		if err = context.Cause(ctx); errors.Is(err, ErrTimeout) {
			err = fmt.Errorf("%w%s", err, aside(tail(w.log())))
		}
		return reply{}, err
	}
	if err != nil {
		w.stop()
		return reply{}, fmt.Errorf("%w: %s", ErrCrashed, lastWords(w.log(), w.cmd.ProcessState.String()))
	}
	return answer, nil
}

// log returns what the worker has printed during the latest request.
func (w *worker) log() string {
	text, _ := os.ReadFile(w.logPath) // no log reads as an empty one
	return strings.NewReplacer("\x1b[m", "", "\x1b[0;93m", "", "\x1b[1;31m", "", "\x1b[1;37;41m", "").Replace(string(text))
}

// lastWords says how a worker ended, and why. The first is the signal as Go reports it, or else the exit status.
// The second is the message of an uncaught C++ exception or a failed assertion, or else the end of the log.
func lastWords(log, status string) string {
	detail, end := "", 0
	for whole := range strings.Lines(log) {
		line := strings.TrimSpace(whole)
		if strings.HasPrefix(line, "SIG") || strings.HasPrefix(line, "Exception 0x") {
			status = line
			break
		}
		if what, ok := strings.CutPrefix(line, "what():"); ok {
			detail = strings.TrimSpace(what)
		} else if at := strings.Index(line, "Assertion"); at >= 0 {
			detail = line[at:]
		}
		end += len(whole)
	}
	return status + aside(cmp.Or(detail, tail(log[:end])))
}

// tail returns the end of a log, on one line.
func tail(log string) string {
	const most = 600
	if log = strings.TrimSpace(log); len(log) > most {
		log = "..." + strings.ToValidUTF8(log[len(log)-most:], "")
	}
	return strings.Join(strings.Fields(log), " ")
}

func aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}
