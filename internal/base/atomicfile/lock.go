package atomicfile

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

const lockName = ".onnxtool.lock"

// committing is held for reading with each Lock, so that an interrupt cannot part files that belong together.
var committing sync.RWMutex

// A Lock gives one writer at a time the right to name and remove files in a folder.
// Its file exists only while it is held, or after its holder was killed.
type Lock struct {
	folder string
	file   *os.File // nil where there are no locks
	noted  []string
}

// Acquire waits for a folder's lock. Where locking is impossible, it returns one that excludes nobody.
func Acquire(folder string) *Lock {
	l := &Lock{folder: folder, file: openLock(filepath.Join(folder, lockName))}
	committing.RLock()
	if l.file != nil {
		notes, _ := io.ReadAll(io.LimitReader(l.file, 16<<20))
		l.noted = strings.FieldsFunc(string(notes), func(r rune) bool { return r == 0 })
	}
	return l
}

// Noted returns the last note, which at first is that of a holder who was killed.
func (l *Lock) Noted() []string { return l.noted }

// Note records the names that the holder would leave behind if it were killed, in place of any others.
func (l *Lock) Note(names ...string) {
	if l.file != nil && len(names)+len(l.noted) > 0 {
		_ = l.file.Truncate(0) // without notes, a leftover stays, which loses nothing
		_, _ = l.file.WriteAt([]byte(strings.Join(names, "\x00")), 0)
	}
	l.noted = names
}

// RemoveAbandoned deletes those temporary files among the folder's names whose writer has ended, unless they are needed.
func (l *Lock) RemoveAbandoned(names []string, needed func(name string) bool) {
	for _, name := range names {
		if path := filepath.Join(l.folder, name); IsTemporary(name) && !isPending(path) && !needed(name) {
			removeUnlessHeld(path)
		}
	}
}

func isPending(path string) bool {
	pending.Lock()
	defer pending.Unlock()
	return pending.files[path] != nil
}

// Release gives the lock up. A note stays for the next holder.
func (l *Lock) Release() {
	defer committing.RUnlock()
	switch {
	case l.file == nil:
	case len(l.noted) > 0:
		_ = l.file.Close()
	default:
		removeAndClose(l.file)
	}
}
