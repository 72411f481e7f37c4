package cli

import (
	"bytes"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// A modelFunc does a command's work on one open model.
type modelFunc func(a *app, path string, m *graph.Model) error

func (a *app) withModel(path string, work modelFunc) exitStatus {
	const large = 16 << 10 // below which a run needs little memory
	if info, err := os.Stat(path); err == nil && info.Size() > large {
		tuneCollector(delayCollections)
	}
	a.status.show("working on " + path)
	m, err := graph.Open(path)
	if err == nil {
		err = work(a, path, m)
		_ = m.Close()
	} else if isPattern(path) {
		err = failure{statusFailed, "not-found", fmt.Errorf("no file matches %s", path)}
	}
	return exitStatus(a.report(path, err))
}

func (a *app) withTwoModels(paths []string, work func(a *app, paths []string, first, second *graph.Model) error) error {
	return a.withModel(paths[0], func(a *app, _ string, first *graph.Model) error {
		return a.withModel(paths[1], func(a *app, _ string, second *graph.Model) error { return work(a, paths, first, second) })
	})
}

// eachModel works on the models at once, writes their results in order, goes
// on after a failure, and ends with the highest exit status.
func (a *app) eachModel(paths []string, work modelFunc) error {
	if len(paths) == 1 {
		return a.withModel(paths[0], work)
	}
	jobs := make(chan *modelJob, runtime.GOMAXPROCS(0)-1)
	go func() {
		for _, path := range paths {
			job := &modelJob{done: make(chan struct{})}
			jobs <- job
			go job.run(*a, path, work)
		}
	}()
	highest, separate := exitStatus(statusDone), false
	for i, path := range paths {
		a.status.show(fmt.Sprintf("model %d of %d, %s", i+1, len(paths), path))
		job := <-jobs
		<-job.done
		if job.out.Len() > 0 && !a.json() {
			if separate {
				a.out.Printf("\n")
			}
			separate = true
		}
		_, _ = job.out.WriteTo(a.out)
		_ = a.flush() // a failure shows again at the last one
		_, _ = job.log.WriteTo(a.log)
		if a.saved != nil {
			_, _ = job.saved.WriteTo(a.saved)
		}
		highest = max(highest, job.status)
	}
	return highest
}

// A modelJob holds what the work on one of several models has written, until its turn comes.
type modelJob struct {
	out, log, saved bytes.Buffer
	status          exitStatus
	done            chan struct{}
}

func (j *modelJob) run(a app, path string, work modelFunc) {
	defer close(j.done)
	a.out = &console.Printer{Writer: &j.out, Colour: a.out.Colour}
	a.log = &console.Printer{Writer: &j.log, Colour: a.log.Colour}
	a.status = &statusLine{}
	if a.saved != nil {
		a.saved = &j.saved
	}
	j.status = a.withModel(path, work)
}

// models checks that a command was given from least to most files; most < 0 means any number.
func models(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("%s needs %s", command.Name(), console.Count(least, "model file"))
		case most >= 0 && len(args) > most:
			return fmt.Errorf("%s takes %s, not %d", command.Name(), console.Count(most, "model file"), len(args))
		}
		return nil
	}
}

// modelUnless is models(1, 1) for a command that needs no model if a flag, such as --list, is set.
func modelUnless(flag *bool) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if *flag {
			return models(0, 1)(command, args)
		}
		return models(1, 1)(command, args)
	}
}
