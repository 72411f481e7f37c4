package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAnInterruptClosesAndRemovesTheTemporaryFile(t *testing.T) {
	folder := t.TempDir()
	err := Write(filepath.Join(folder, "model.onnx"), func(w io.Writer) error {
		abandon()
		pending.Unlock() // the process would have ended here
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("the folder holds %v, %v", left, err)
		}
		_, err := io.WriteString(w, "too late")
		return err
	})
	if !errors.Is(err, os.ErrClosed) {
		t.Errorf("writing on gives %v", err)
	}
}

func TestCommitAllUndoesItsWorkWhenOneFails(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := WriteBytes("old", []byte("old")); err != nil {
		t.Fatal(err)
	}
	var files []*File
	for _, name := range []string{"old", "new", "blocked"} {
		file, err := PrepareCopy(name, os.DevNull)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	if err := os.MkdirAll("blocked/inner", 0o777); err != nil {
		t.Fatal(err)
	}
	err := CommitAll(files...)
	files[2].Discard()
	left, _ := os.ReadDir(".")
	if old, _ := os.ReadFile("old"); err == nil || string(old) != "old" || len(left) != 2 {
		t.Errorf("got %v, leaving %q among %v", err, old, left)
	}
}
