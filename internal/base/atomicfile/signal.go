package atomicfile

import (
	"os"
	"os/signal"
	"syscall"
)

// ExitOnSignal makes an interrupt wait for each Lock's release, remove every temporary file and end the process with a status other than 0.
// Watching for one costs two threads, so it begins with the first write; until then the signal ends the process itself.
func ExitOnSignal(status int) {
	pending.Lock()
	defer pending.Unlock()
	pending.status = status
}

// Intercept has the next interrupt call stop in place of ending the process, until restore is called.
// It does nothing without ExitOnSignal.
func Intercept(stop func()) (restore func()) {
	set := func(f func()) {
		pending.Lock()
		defer pending.Unlock()
		pending.intercept = f
		watchSignals()
	}
	set(stop)
	return func() { set(nil) }
}

func intercepted() bool {
	pending.Lock()
	stop := pending.intercept
	pending.intercept = nil
	pending.Unlock()
	if stop != nil {
		stop()
	}
	return stop != nil
}

// watchSignals is called with pending locked.
func watchSignals() {
	if pending.status == 0 || pending.watching {
		return
	}
	pending.watching = true
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		for <-signals; intercepted(); {
			<-signals
		}
		committing.Lock()
		abandon()
		os.Exit(pending.status)
	}()
}

// abandon removes every temporary file and blocks further writes.
func abandon() {
	pending.Lock()
	for path, out := range pending.files {
		_ = out.Close() // Windows removes no file that is open
		_ = os.Remove(path)
	}
}
