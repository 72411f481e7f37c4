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
