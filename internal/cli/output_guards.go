package cli

import (
	"fmt"
	"os"
	"path/filepath"
)

// spareSources is for commands whose result cannot stand in for the model that it came from.
func spareSources(sources []string, outputs ...string) error {
	for _, output := range outputs {
		there, err := os.Stat(output)
		for _, source := range sources {
			if info, sourceErr := os.Stat(source); err == nil && sourceErr == nil && os.SameFile(info, there) {
				return usagef("the result would replace %s, which cannot be had back from it; name another file with -o", source)
			}
		}
	}
	return nil
}

// checkFolder is for commands that work long before they write.
func (o *outputFlags) checkFolder() error {
	if _, err := os.Stat(filepath.Dir(o.path)); err != nil && !o.dryRun {
		return fmt.Errorf("cannot write %s; create its folder first: %w", o.path, err)
	}
	return nil
}
