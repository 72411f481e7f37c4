//go:build !noort && (linux || darwin) && (amd64 || arm64)

package native

import "github.com/ebitengine/purego"

func openLibrary(path string) (handle, error) {
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func findSymbol(library handle, name string) (uintptr, error) { return purego.Dlsym(library, name) }

// nativePath returns a path as the argument that the C API expects.
func nativePath(path string) any { return path }
