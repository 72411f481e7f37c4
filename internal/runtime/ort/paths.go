package ort

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// withAbsolutePaths returns the providers with the relative paths among their options
// resolved, since the worker has another working directory than its caller.
func withAbsolutePaths(providers []Provider) ([]Provider, error) {
	providers = slices.Clone(providers)
	for i, p := range providers {
		providers[i].Options = maps.Clone(p.Options)
		for name, value := range p.Options {
			if !isPath(name, value) {
				continue
			}
			var err error
			if providers[i].Options[name], err = filepath.Abs(value); err != nil {
				return nil, err
			}
		}
	}
	return providers, nil
}

// isPath tells a path from other values of an option. Providers do not declare which is which.
func isPath(option, value string) bool {
	_, err := os.Stat(value)
	exists, bare := err == nil, filepath.Base(value) == value
	endsIn := func(text string, ends ...string) bool {
		return slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix(strings.ToLower(text), end) })
	}
	switch {
	case value == "", bare && !exists && endsIn(value, ".so", ".dll", ".dylib"): // the loader searches for it
		return false
	case endsIn(option, "path", "dir", "directory", "folder", "file", "affinity"):
		return true
	}
	return exists && (!bare || filepath.Ext(value) != "")
}
