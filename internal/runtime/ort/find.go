package ort

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/runtime/ort/native"
)

// The variables that stand in for the flags --ort-lib and --ep-lib. The second
// holds a list, separated as PATH is.
const (
	LibraryVariable = "ONNXTOOL_ORT_LIB"
	PluginsVariable = "ONNXTOOL_EP_LIB"
)

// Find locates the runtime and its plugins without loading them. What is not
// given comes from the variables above, else from the command's own Python
// environment or those on PATH, else from the system's library folders.
func Find(library string, plugins []string) (Libraries, error) {
	var found Libraries
	var err error
	if found.Runtime, err = findRuntime(cmp.Or(library, os.Getenv(LibraryVariable))); err != nil {
		return Libraries{}, err
	}
	if len(plugins) == 0 {
		plugins = filepath.SplitList(os.Getenv(PluginsVariable))
	}
	if len(plugins) == 0 {
		found.Plugins = pluginsFor(found.Runtime)
	}
	for _, path := range plugins {
		files, err := named(path, pluginsIn)
		if err != nil {
			return Libraries{}, fmt.Errorf("%w: %w (named by --ep-lib or %s)", ErrUnavailable, err, PluginsVariable)
		}
		found.Plugins = append(found.Plugins, files...)
	}
	return found, nil
}

func findRuntime(path string) (string, error) {
	if path != "" {
		files, err := named(path, runtimesIn)
		if err != nil {
			return "", fmt.Errorf("%w: %w (named by --ort-lib or %s)", ErrNotFound, err, LibraryVariable)
		}
		return files[0], nil
	}
	for folder := range pythonFolders() {
		if files := runtimesIn(folder); len(files) > 0 {
			return filepath.Abs(files[0])
		}
	}
	for _, folder := range systemFolders() {
		if files := runtimesIn(folder); len(files) > 0 {
			return filepath.Abs(files[0])
		}
	}
	wanted := "qnn"
	if runtime.GOOS == "darwin" {
		wanted = "cpu"
	}
	return "", fmt.Errorf("%w: none is in a Python environment on PATH or among the system's libraries; name one with --ort-lib, or install it: %s",
		ErrNotFound, InstallCommand(wanted))
}

// named resolves a path given by the user: a library, or a folder to search.
func named(path string, search func(folder string) []string) ([]string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot find %s", path)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	if files := search(path); len(files) > 0 {
		return files, nil
	}
	return nil, fmt.Errorf("the folder %s does not hold the library", path)
}

// runtimesIn looks in a plain folder, an unpacked release, or site-packages.
func runtimesIn(folder string) []string {
	name := map[string]string{"windows": "onnxruntime.dll", "darwin": "libonnxruntime.*dylib"}[runtime.GOOS]
	name = cmp.Or(name, "libonnxruntime.so*")
	return glob(folder, "onnxruntime/capi/"+name, name, "lib/"+name, "capi/"+name)
}

func pluginsIn(folder string) []string {
	name := native.LibraryFile("onnxruntime_providers_*")
	files := glob(folder, name, "libs/"+runtime.GOARCH+"*/"+name)
	return slices.DeleteFunc(files, func(path string) bool { return PluginName(path) == "shared" })
}

// pluginsFor finds one plugin per provider: beside the runtime, or in a Python
// package of the runtime's own environment, or of any if it has none.
func pluginsFor(library string) []string {
	plugins := pluginsIn(filepath.Dir(library))
	sites := pythonFolders()
	if site, ok := sitePackagesOf(library); ok {
		sites = slices.Values([]string{site})
	}
	for site := range sites {
		for _, folder := range glob(site, "onnxruntime_*") {
			for _, path := range pluginsIn(folder) {
				if !slices.ContainsFunc(plugins, func(other string) bool { return PluginName(other) == PluginName(path) }) {
					plugins = append(plugins, path)
				}
			}
		}
	}
	return plugins
}

func loaderVariable() string {
	return cmp.Or(map[string]string{"windows": "PATH", "darwin": "DYLD_LIBRARY_PATH"}[runtime.GOOS], "LD_LIBRARY_PATH")
}

func systemFolders() []string {
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv(loaderVariable())), isRelative)
	if runtime.GOOS == "windows" {
		// Windows ships a runtime of its own, which is too old.
		root := strings.ToLower(cmp.Or(os.Getenv("SystemRoot"), `C:\Windows`))
		return slices.DeleteFunc(folders, func(f string) bool { return strings.HasPrefix(strings.ToLower(f), root) })
	}
	folders = append(folders, "/usr/local/lib", "/usr/local/lib64", "/opt/homebrew/lib", "/usr/lib", "/usr/lib64")
	return append(folders, glob("/usr/lib", "*-linux-gnu")...)
}

// isRelative picks out entries of a search path that would load code from
// whichever folder the user happens to be in.
func isRelative(folder string) bool { return !filepath.IsAbs(folder) }

// loaderEnvironment lets the system find what Python would have loaded first:
// CUDA and OpenVINO come in packages of their own, and Windows does not look
// beside a plugin for the libraries that it opens.
func loaderEnvironment(l Libraries) []string {
	var folders []string
	if site, ok := sitePackagesOf(l.Runtime); ok {
		folders = glob(site, "nvidia/*/lib", "nvidia/*/bin", "tensorrt_libs", "openvino/libs")
	}
	if runtime.GOOS == "windows" {
		for _, path := range l.Plugins {
			folders = append(folders, filepath.Dir(path))
		}
	}
	if len(folders) == 0 {
		return nil
	}
	folders = append(filepath.SplitList(os.Getenv(loaderVariable())), folders...)
	return []string{loaderVariable() + "=" + strings.Join(folders, string(filepath.ListSeparator))}
}
