package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/onnxtool/onnxtool/graph"
)

const (
	asCommand  = "ONNXTOOL_TEST_AS_COMMAND"
	capBytes   = 1 << 30
	capSeconds = 10 // of processor time, which a busy machine does not stretch
)

// TestMain lets the tests start their own binary as the command, under caps.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	for resource, limit := range map[int]uint64{syscall.RLIMIT_DATA: capBytes, syscall.RLIMIT_CPU: capSeconds} {
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			panic(err)
		}
	}
	main()
}

func capped(args ...string) *exec.Cmd {
	command := exec.Command(os.Args[0], args...)
	// Each thread's stack counts against the cap on memory, and each idle collector against that on time.
	command.Env = append(os.Environ(), asCommand+"=1", "GOMAXPROCS=2")
	return command
}

func TestExtremeModelsStayWithinCaps(t *testing.T) {
	for _, c := range extremeModels(t) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			path := writeFile(t, "model.onnx", marshal(t, c.model))
			var all []byte
			for _, line := range commandLines {
				command := capped(arguments(line, path)...)
				said, _ := command.CombinedOutput()
				if status := command.ProcessState.ExitCode(); status < 0 || status > 2 || bytes.Contains(said, []byte("goroutine ")) {
					t.Errorf("%s: %s\n%.5000s", line, command.ProcessState, said)
					return
				}
				if used := command.ProcessState.UserTime(); used > time.Second/4 {
					t.Logf("%s: %s", line, used)
				}
				all = append(all, said...)
			}
			if !bytes.Contains(all, []byte(c.mention)) {
				t.Errorf("no command says %q:\n%.3000s", c.mention, all)
			}
		})
	}
}

func TestInterruptLeavesNoPartialFile(t *testing.T) {
	const size = 8 << 30 // a hole in the file, which takes no space
	model := parse(t, fmt.Sprintf(`g () => (uint8[%d] w) <uint8[%[1]d] w = ["location": "weights"]> {}`, size))
	path := writeFile(t, "model.onnx", marshal(t, model))
	weights := filepath.Join(filepath.Dir(path), "weights")
	if err := os.WriteFile(weights, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(weights, size); err != nil {
		t.Skip(err)
	}
	target := writeFile(t, "old.onnx", marshal(t, parse(t, `old (float x) => (float x) {}`)))
	var said strings.Builder
	command := capped("convert", path, "--external-data", "-o", target)
	command.Stderr = &said
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	files := func() []string {
		paths, _ := filepath.Glob(filepath.Join(filepath.Dir(target), "*"))
		return paths
	}
	for start := time.Now(); len(files()) == 1 && time.Since(start) < time.Minute; {
		time.Sleep(time.Millisecond)
	}
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	_ = command.Wait()
	if status := command.ProcessState.ExitCode(); status != 130 || len(files()) != 1 {
		t.Fatalf("exit status %d, files %v\n%s", status, files(), &said)
	}
	old, err := graph.Open(target)
	if err != nil {
		t.Fatal(err)
	}
	defer old.Close()
	if name := old.Graph().Name(); name != "old" {
		t.Errorf("the target now holds graph %q", name)
	}
}
