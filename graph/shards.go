package graph

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const shardSuffix = "-%05d-of-%05d.data"

func shardName(modelName string, number, count int) string {
	return modelName + fmt.Sprintf(shardSuffix, number, count)
}

// removeOldShards deletes the shards of the model that a save has replaced,
// except those that the saved model's own original still needs.
func (m *Model) removeOldShards(path string, current []string) {
	folder, name := filepath.Dir(path), filepath.Base(path)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		var number, count int
		suffix, found := strings.CutPrefix(entry.Name(), name)
		if !found {
			continue
		}
		_, err := fmt.Sscanf(suffix, shardSuffix, &number, &count)
		old := filepath.Join(folder, entry.Name())
		if err == nil && entry.Name() == shardName(name, number, count) && !slices.Contains(current, old) && !m.source.needs(entry.Name(), path) {
			_ = os.Remove(old) // a leftover does no harm
		}
	}
}

// needs reports whether the source has read a data file of that name, and is not itself the replaced file.
func (s *source) needs(name, replaced string) bool {
	if replaced, _ = filepath.Abs(replaced); s == nil || s.path == replaced {
		return false
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for location := range s.files {
		if filepath.Base(location) == name {
			return true
		}
	}
	return false
}
