//go:build (!unix && !windows) || aix || solaris

package atomicfile

import (
	"io/fs"
	"os"
)

// These systems have no locks, so writers do not wait for each other, and no file counts as abandoned.

func hold(*os.File) bool                      { return true }
func openLock(string) *os.File                { return nil }
func removeAndClose(*os.File)                 {}
func removeUnlessHeld(string)                 {}
func replace(from, to string) error           { return os.Rename(from, to) }
func inheritGroup(*os.File, fs.FileInfo) bool { return true }

// HasHardLinks reports whether an open file is known to have more than one name.
func HasHardLinks(*os.File) bool { return false }
