//go:build !noort && (amd64 || arm64)

package native

import (
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

func openLibrary(path string) (handle, error) {
	library, err := windows.LoadLibraryEx(path, 0, windows.LOAD_WITH_ALTERED_SEARCH_PATH)
	return handle(library), err
}

func findSymbol(library handle, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(library), name)
}

// nativePath returns a path as the argument that the C API expects.
func nativePath(path string) any { return utf16.Encode([]rune(path + "\x00")) }
