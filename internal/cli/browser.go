package cli

import (
	"os"
	"os/exec"
	"runtime"
	"time"
)

const browserVariable = "BROWSER"

// openBrowser shows a file in the program that BROWSER names, or else the system's choice.
func openBrowser(path string) error {
	var command *exec.Cmd
	switch program := os.Getenv(browserVariable); {
	case program != "":
		command = exec.Command(program, path)
	case runtime.GOOS == "windows":
		command = exec.Command("rundll32", "url.dll,FileProtocolHandler", path)
	case runtime.GOOS == "darwin":
		command = exec.Command("open", path)
	default:
		command = exec.Command("xdg-open", path)
	}
	if err := command.Start(); err != nil {
		return err
	}
	// A launcher ends at once and tells whether it worked. A browser itself goes on running.
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-time.After(500 * time.Millisecond):
		return nil
	}
}
