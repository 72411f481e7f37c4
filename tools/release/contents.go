package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"
	"time"
)

const (
	mainPackage     = "./cmd/onnxtool"
	releaseVariable = "github.com/onnxtool/onnxtool/internal/cli.release"
	noticesFile     = "THIRD_PARTY_LICENSES"
)

// fixedFile has a fixed time, so that one commit always gives the same archives.
func fixedFile(mode fs.FileMode, data []byte) *fstest.MapFile {
	return &fstest.MapFile{Data: data, Mode: mode, ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
}

// contents are the files of an archive.
func contents(version string, p platform) (fstest.MapFS, error) {
	files := fstest.MapFS{}
	add := func(name string, mode fs.FileMode, data []byte) { files[name] = fixedFile(mode, data) }
	executable, err := build(version, p)
	if err != nil {
		return nil, err
	}
	add(p.executable(), 0o755, executable)
	notices, err := linkedLicences(p)
	if err != nil {
		return nil, err
	}
	add(noticesFile, 0o644, notices)
	repository := os.DirFS(root)
	for _, top := range []string{"LICENSE", "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs"} {
		err := fs.WalkDir(repository, top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				add(name, fs.ModeDir|0o755, nil)
				return err
			}
			data, err := fs.ReadFile(repository, name)
			add(name, 0o644, data)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (p platform) executable() string {
	if p.os == "windows" {
		return "onnxtool.exe"
	}
	return "onnxtool"
}

// goTool runs a subcommand of go for the platform, in the repository.
func (p platform) goTool(subcommand string, args ...string) ([]byte, error) {
	if p.static {
		args = append([]string{"-tags", "noort"}, args...)
	}
	command := exec.Command("go", append([]string{subcommand}, args...)...)
	command.Dir, command.Stderr = root, os.Stderr
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch)
	return command.Output()
}

func build(version string, p platform) ([]byte, error) {
	dir, err := os.MkdirTemp("", "release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	output := filepath.Join(dir, p.executable())
	if _, err := p.goTool("build", "-trimpath", "-ldflags", "-s -w -X "+releaseVariable+"="+version, "-o", output, mainPackage); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

// linkedLicences joins the licences of the modules in the executable, which ask to go with every copy.
// That of Go's own library is the one of golang.org/x/sys.
func linkedLicences(p platform) ([]byte, error) {
	listing, err := p.goTool("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", mainPackage)
	if err != nil {
		return nil, err
	}
	var notices bytes.Buffer
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(listing)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		paths, _ := filepath.Glob(filepath.Join(dir, "LICENSE*"))
		if len(paths) == 0 {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
		text, err := os.ReadFile(paths[0])
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&notices, "== %s ==\n\n%s\n", module, text)
	}
	return notices.Bytes(), nil
}
