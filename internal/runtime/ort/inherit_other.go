//go:build !windows

package ort

import (
	"os"
	"os/exec"
)

// inherit passes two files to a child, and returns their numbers there.
func inherit(cmd *exec.Cmd, in, out *os.File) (inFD, outFD uintptr, err error) {
	cmd.ExtraFiles = []*os.File{in, out}
	return 3, 4, nil
}
