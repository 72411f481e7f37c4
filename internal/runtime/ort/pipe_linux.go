package ort

import (
	"os"

	"golang.org/x/sys/unix"
)

// widen lets a large tensor pass with fewer switches between the processes. A pipe that stays narrow works too.
func widen(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
