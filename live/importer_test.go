package live_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

// buildImporter returns a folder with two programs: app, from the archive, and onnxtool.
func buildImporter(t *testing.T) string {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/importer.txtar")
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	files, err := txtar.FS(archive)
	if err == nil {
		err = os.CopyFS(folder, files)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"work", "init", ".", testenv.Root(t)},
		{"build", "-o", ".", ".", "github.com/onnxtool/onnxtool/cmd/onnxtool"},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir = folder
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	return folder
}

func TestWhatTheChildRunsOfAnImporter(t *testing.T) {
	orttest.Runtime(t)
	programs := buildImporter(t)
	for _, c := range []struct {
		name       string
		env        []string
		want       string
		earlyTwice bool
	}{
		{"needs its files", []string{"SECOND_TIME=read"}, "main\nopened\n", true},
		{"writes a file", []string{"SECOND_TIME=write"}, "main\nopened\n", true},
		{"exit", []string{"SECOND_TIME=exit"}, "exit status 3 (the port is taken); that was in the start-up code", true},
		{"panic", []string{"SECOND_TIME=panic"}, "panic: the port is taken", true},
		{"hang", []string{"SECOND_TIME=hang", "TIMEOUT=2s"}, "no answer within 2s (waiting for the lock)", true},
		{"worker", []string{"SECOND_TIME=exit", "WORKER=" + filepath.Join(programs, "onnxtool")}, "main\nopened\n", false},
		{"no worker", []string{"WORKER=" + filepath.Join(programs, "absent")}, "find the program", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			app := exec.Command(filepath.Join(programs, "app"))
			app.Dir = t.TempDir()
			app.Env = append(append(os.Environ(), "MARKS="+app.Dir), c.env...)
			if output, err := app.CombinedOutput(); err != nil || !strings.Contains(string(output), c.want) {
				t.Errorf("got %v, %s; want %q", err, output, c.want)
			}
			for mark, want := range map[string]bool{"early-twice": c.earlyTwice, "late-once": true, "late-twice": false, "written": false} {
				if _, err := os.Stat(filepath.Join(app.Dir, mark)); (err == nil) != want {
					t.Errorf("%s: got %v, want %v", mark, err == nil, want)
				}
			}
		})
	}
}
