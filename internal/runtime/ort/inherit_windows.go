package ort

import (
	"os"
	"os/exec"
	"syscall"
)

// inherit passes two files to a child, and returns their handles there.
func inherit(cmd *exec.Cmd, in, out *os.File) (inFD, outFD uintptr, err error) {
	handles := []syscall.Handle{syscall.Handle(in.Fd()), syscall.Handle(out.Fd())}
	for _, h := range handles {
		if err := syscall.SetHandleInformation(h, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return 0, 0, err
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: handles}
	return in.Fd(), out.Fd(), nil
}
