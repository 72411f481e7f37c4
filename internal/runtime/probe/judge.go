package probe

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/onnxtool/onnxtool/graph"
)

// judgeGrace is how long a judge has to end by itself, once its input is closed.
const judgeGrace = 10 * time.Second

// A Judge is a program that answers in place of the runtime, such as a vendor's parser or compiler.
// It reads the path of a model from each line of its input, and writes an Answer as a line of JSON.
type Judge struct {
	Command []string
	Timeout time.Duration // for each answer; 0 means none
	Stderr  io.Writer

	process  *exec.Cmd
	stop     context.CancelFunc
	paths    io.WriteCloser
	lines    *bufio.Reader
	folder   string
	answered bool // by any of its processes
}

func (j *Judge) start() (err error) {
	if j.folder, err = os.MkdirTemp("", "onnxtool-judge"); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	process := exec.CommandContext(ctx, j.Command[0], j.Command[1:]...) //nolint:gosec // the user names it
	process.Stderr, process.WaitDelay, j.stop = j.Stderr, time.Second, stop
	paths, inErr := process.StdinPipe()
	lines, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return fmt.Errorf("the judge does not start: %w", err)
	}
	j.process, j.paths, j.lines = process, paths, bufio.NewReader(lines)
	return nil
}

// Close ends the program, if it runs. A later question starts it again.
func (j *Judge) Close() error {
	if j.process != nil {
		_ = j.paths.Close()
		limit := time.AfterFunc(judgeGrace, j.stop)
		_ = j.process.Wait() // its answers count, not its status
		limit.Stop()
		j.process = nil
	}
	if j.stop != nil {
		j.stop()
	}
	return os.RemoveAll(j.folder)
}

// ask takes a crash or a hang for a failure to load, once the judge has shown that it can answer.
func (j *Judge) ask(ctx context.Context, m *graph.Model) (Answer, error) {
	if j.process == nil {
		if err := j.start(); err != nil {
			return Answer{}, err
		}
	}
	path := filepath.Join(j.folder, "case.onnx")
	if _, err := m.Save(path, graph.SaveOptions{}); err != nil {
		return Answer{}, err
	}
	line, err := j.exchange(ctx, path)
	switch {
	case err == nil:
		j.answered = true
		return parseAnswer(line)
	case ctx.Err() != nil || !j.answered:
		j.stop()
		return Answer{}, err
	}
	j.stop()
	return Answer{Failure: err.Error()}, j.Close()
}

func (j *Judge) exchange(ctx context.Context, path string) (string, error) {
	if j.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, j.Timeout, fmt.Errorf("the judge gave no answer within %v", j.Timeout))
		defer cancel()
	}
	read := make(chan string, 1)
	go func(paths io.Writer, lines *bufio.Reader) {
		_, _ = fmt.Fprintln(paths, path) // if it has ended, there is no line either
		line, _ := lines.ReadString('\n')
		read <- line
	}(j.paths, j.lines)
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case line := <-read:
		if line == "" {
			return "", errors.New("the judge ended without an answer")
		}
		return line, nil
	}
}

func parseAnswer(line string) (a Answer, err error) {
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&a); err != nil {
		return Answer{}, fmt.Errorf("the judge wrote %.80q, which is no answer: %w", strings.TrimSpace(line), err)
	}
	return a, nil
}
