package ort

import (
	"context"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// pythonFolders yields the folders in which Python environments keep packages:
// that of the one which this command was installed in, and then those on PATH.
func pythonFolders() iter.Seq[string] {
	return func(yield func(string) bool) {
		if executable, err := os.Executable(); err == nil {
			if folder, ok := packagesBeside(executable); ok && !yield(folder) {
				return
			}
		}
		first := true
		for _, bin := range slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), isRelative) {
			python := interpreterIn(bin)
			if python == "" {
				continue
			}
			folders := packageFolders(bin)
			if len(folders) == 0 && first {
				folders = askPython(python)
			}
			first = false
			for _, folder := range folders {
				if !yield(folder) {
					return
				}
			}
		}
	}
}

// packagesBeside returns the folder of packages into which our wheel put an executable.
// pipx and uv put only a link to it on PATH. On Windows it lies in its package.
func packagesBeside(executable string) (string, bool) {
	if target, err := filepath.EvalSymlinks(executable); err == nil {
		executable = target
	}
	bin := filepath.Dir(executable)
	for _, folder := range append([]string{filepath.Dir(bin)}, packageFolders(bin)...) {
		if len(glob(folder, "onnxtool/__init__.py")) > 0 {
			return folder, true
		}
	}
	return "", false
}

func interpreterIn(bin string) string {
	for _, name := range []string{"python3", "python"} {
		if path, err := exec.LookPath(filepath.Join(bin, name)); err == nil {
			return path
		}
	}
	return ""
}

// packageFolders knows the layouts of venv, conda and the system's Python, so
// that finding the runtime does not cost the start of an interpreter.
func packageFolders(bin string) []string {
	prefix := filepath.Dir(bin)
	folders := glob(prefix, "lib*/python3*/site-packages", "local/lib/python3*/dist-packages", "lib/python3/dist-packages")
	if runtime.GOOS == "windows" {
		folders = append(glob(prefix, "Lib/site-packages"), glob(bin, "Lib/site-packages")...)
	}
	if len(folders) == 0 || len(glob(prefix, "pyvenv.cfg")) > 0 {
		return folders
	}
	if len(glob(prefix, "conda-meta")) > 0 {
		folders = append(folders, filepath.Join(prefix, "lib"))
	}
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, glob(home, ".local/lib/python3*/site-packages",
			"Library/Python/3*/lib/python/site-packages", "AppData/Roaming/Python/Python3*/site-packages")...)
	}
	return folders
}

// askPython is for an interpreter behind a shim, as pyenv and Windows have.
func askPython(python string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, python, "-c", `import sys; print(*sys.path, sep="\n")`).Output()
	if err != nil {
		return nil
	}
	lines := strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.DeleteFunc(lines, isRelative)
}

// sitePackagesOf returns the folder that the runtime's wheel is installed in.
func sitePackagesOf(library string) (string, bool) {
	capi := filepath.Dir(library)
	return filepath.Dir(filepath.Dir(capi)), filepath.Base(capi) == "capi"
}

// packageVersion returns the version of the Python package that holds a file.
func packageVersion(path string) string {
	for folder := filepath.Dir(path); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		name := filepath.Base(folder)
		if !strings.HasPrefix(name, "onnxruntime_") {
			continue
		}
		for _, info := range glob(filepath.Dir(folder), name+"-*.dist-info") {
			return strings.TrimSuffix(strings.TrimPrefix(filepath.Base(info), name+"-"), ".dist-info")
		}
	}
	return ""
}

// glob matches patterns below a folder whose own name is taken literally.
func glob(folder string, patterns ...string) []string {
	var paths []string
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(folder), pattern) // a bad pattern matches nothing
		for _, match := range matches {
			paths = append(paths, filepath.Join(folder, filepath.FromSlash(match)))
		}
	}
	return paths
}
