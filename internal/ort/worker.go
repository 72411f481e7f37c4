package ort

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// A worker is the parent's end of a worker process.
type worker struct {
	cmd      *exec.Cmd
	requests *gob.Encoder
	replies  *gob.Decoder
	logPath  string
	stop     func() // kills the process and waits for it; may be called again

	loads, sessions int // all so far, and those still open
}

func spawn(folder string, libraries Libraries) (*worker, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	w := &worker{cmd: exec.Command(self), logPath: filepath.Join(folder, logFile)}
	log, logErr := os.OpenFile(w.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	childIn, toChild, inErr := os.Pipe()
	fromChild, childOut, outErr := os.Pipe()
	defer closeAll(log, childIn, childOut)
	if err = errors.Join(logErr, inErr, outErr); err == nil {
		w.cmd.Dir, w.cmd.Stdout, w.cmd.Stderr = folder, log, log
		err = w.start(childIn, childOut, libraries)
	}
	if err != nil {
		closeAll(toChild, fromChild)
		return nil, err
	}
	w.requests, w.replies = gob.NewEncoder(toChild), gob.NewDecoder(fromChild)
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
		fmt.Sprintf("%s=%d,%d", workerVariable, inFD, outFD),
		"ORT_DISABLE_TELEMETRY=1",
		"GOTRACEBACK=none")
	w.cmd.Env = append(w.cmd.Env, libraries.loaderEnvironment()...)
	return w.cmd.Start()
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // nothing is buffered, and a nil file is harmless
	}
}

// exchange sends a request and waits for the reply. After an error the worker
// is dead.
func (w *worker) exchange(ctx context.Context, q request) (reply, error) {
	_ = os.Truncate(w.logPath, 0) // at worst the log starts with older lines
	spare := context.AfterFunc(ctx, w.stop)
	var answer reply
	err := w.requests.Encode(q)
	if err == nil {
		err = w.replies.Decode(&answer)
	}
	if !spare() {
		w.stop()
		return reply{}, context.Cause(ctx)
	}
	if err != nil {
		w.stop()
		return reply{}, fmt.Errorf("%w: %s", ErrCrashed, cmp.Or(lastWords(w.log()), w.cmd.ProcessState.String()))
	}
	return answer, nil
}

// log returns what the worker has printed during the latest request.
func (w *worker) log() string {
	text, _ := os.ReadFile(w.logPath) // no log reads as an empty one
	return strings.NewReplacer("\x1b[m", "", "\x1b[0;93m", "", "\x1b[1;31m", "", "\x1b[1;37;41m", "").Replace(string(text))
}

// lastWords finds the cause of a crash in a log: the signal as Go reports it,
// and the message of an uncaught C++ exception or a failed assertion.
func lastWords(log string) string {
	var detail string
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(line)
		if what, ok := strings.CutPrefix(line, "what():"); ok {
			detail = " (" + strings.TrimSpace(what) + ")"
		} else if at := strings.Index(line, "Assertion"); at >= 0 {
			detail = " (" + line[at:] + ")"
		}
		if strings.HasPrefix(line, "SIG") || strings.HasPrefix(line, "Exception 0x") {
			return line + detail
		}
	}
	return ""
}
