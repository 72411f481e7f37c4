//go:build !noort && (linux || darwin || windows) && (amd64 || arm64)

package native

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A handle is a pointer into the runtime's memory.
type handle = uintptr

// A caller calls the C API. Once a call has failed, do does nothing until the
// error is taken, so that a sequence of calls needs one check.
type caller struct {
	table handle
	err   error
}

// do calls a function that returns a status.
func (c *caller) do(f function, args ...any) {
	if c.err != nil {
		return
	}
	if status := c.get(f, args...); status != 0 {
		c.err = errors.New(strings.TrimSpace(goString(c.get(fnGetErrorMessage, status))))
		c.get(fnReleaseStatus, status)
	}
}

// get calls a function that cannot fail.
func (c *caller) get(f function, args ...any) uintptr { return invoke(c.address(f), args...) }

// out calls a function whose last argument receives a pointer or a size.
func (c *caller) out(f function, args ...any) uintptr {
	var result uintptr
	c.do(f, append(args, &result)...)
	return result
}

// list calls a function whose last arguments receive an array and its length.
func (c *caller) list(f function, args ...any) []handle {
	var array handle
	var length int
	c.do(f, append(args, &array, &length)...)
	return view[handle](array, length)
}

// fail records an error, if it is one and the first.
func (c *caller) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// take returns the first error since it was last called.
func (c *caller) take() error {
	err := c.err
	c.err = nil
	return err
}

func (c *caller) address(f function) uintptr { return view[uintptr](c.table, int(f)+1)[f] }

// invoke calls C. An argument is an integer, a string, a pointer or a slice.
func invoke(address uintptr, args ...any) uintptr {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	words := make([]uintptr, len(args))
	for i, arg := range args {
		words[i] = word(&pinner, arg)
	}
	result, _, _ := purego.SyscallN(address, words...)
	return result
}

func word(pinner *runtime.Pinner, arg any) uintptr {
	switch arg := arg.(type) {
	case uintptr:
		return arg
	case string:
		return word(pinner, append([]byte(arg), 0))
	case []string:
		pointers := make([]uintptr, len(arg))
		for i, s := range arg {
			pointers[i] = word(pinner, s)
		}
		return word(pinner, pointers)
	}
	v := reflect.ValueOf(arg)
	if v.CanInt() {
		return uintptr(v.Int())
	}
	pinner.Pin(v.UnsafePointer())
	return uintptr(v.UnsafePointer())
}

// view presents an array of the runtime's as a slice, without copying it.
func view[T any](array handle, length int) []T {
	if length == 0 {
		return nil
	}
	return unsafe.Slice(*(**T)(unsafe.Pointer(&array)), length)
}

func goString(text handle) string {
	if text == 0 {
		return ""
	}
	length := 0
	for view[byte](text, length+1)[length] != 0 {
		length++
	}
	return string(view[byte](text, length))
}

// columns splits options into the two arrays that the C API takes.
func columns(options map[string]string) (keys, values []string) {
	keys = slices.Sorted(maps.Keys(options))
	for _, key := range keys {
		values = append(values, options[key])
	}
	return keys, values
}

// openAPI loads the runtime's library and finds its table of functions.
func openAPI(path string) (table handle, version string, err error) {
	library, err := openLibrary(path)
	if err != nil {
		return 0, "", fmt.Errorf("cannot load the library: %w", err)
	}
	entry, err := findSymbol(library, "OrtGetApiBase")
	if err != nil {
		return 0, "", fmt.Errorf("%s is some other library: it has no OrtGetApiBase", path)
	}
	base := view[uintptr](invoke(entry), 2)
	version = goString(invoke(base[1]))
	if table = invoke(base[0], apiVersion); table == 0 {
		return 0, "", fmt.Errorf("%s is version %s, and 1.%d or later is needed: %s", path, version, apiVersion, InstallCommand("cpu"))
	}
	return table, version, nil
}
