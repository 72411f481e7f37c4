package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"
)

// distribution is the name that pip knows. PyPI takes "onnxtool" for the name of another project.
const distribution = "onnxfit"

// wheelTags name what the executable needs of its system: Go's least macOS, and no symbol of a newer glibc.
func (p platform) wheelTags() []string {
	arch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[p.arch]
	switch {
	case p.os == "windows":
		return []string{"win_" + p.arch}
	case p.os == "darwin":
		return []string{"macosx_12_0_" + strings.Replace(arch, "aarch64", "arm64", 1)}
	case p.static:
		return []string{"musllinux_1_1_" + arch}
	}
	return []string{"manylinux2014_" + arch, "manylinux_2_17_" + arch}
}

var goVersion = regexp.MustCompile(`^v(\d+\.\d+\.\d+)(?:-(alpha|beta|rc)\.?(\d+))?(?:[-.](?:0\.)?(\d{14})-([0-9a-f]{12}))?(\+dirty)?$`)

// pythonVersion spells the version of a Go module as Python does, so that pip orders them as Go does.
func pythonVersion(version string) (string, error) {
	m := goVersion.FindStringSubmatch(version)
	if m == nil {
		return "", fmt.Errorf("%q is no version such as v1.2.3 or v1.2.3-rc.1", version)
	}
	prerelease, time, commit, dirty := m[2], m[4], m[5], strings.TrimPrefix(m[6], "+")
	version = m[1] + map[string]string{"alpha": "a", "beta": "b", "rc": "rc"}[prerelease] + m[3]
	if time != "" && prerelease != "" {
		version += ".post" + time
	} else if time != "" {
		version += ".dev" + time
	}
	if commit != "" {
		commit = "g" + commit
	}
	if local := strings.Trim(commit+"."+dirty, "."); local != "" {
		version += "+" + local
	}
	return version, nil
}

// packWheel makes a wheel of the Python module, and of the executable and licences among an archive's contents.
func packWheel(version string, p platform, contents fstest.MapFS) (artifact, error) {
	version, err := pythonVersion(version)
	if err != nil {
		return artifact{}, err
	}
	stem := distribution + "-" + version
	info := stem + ".dist-info/"
	files := fstest.MapFS{}
	if err := addModule(files, version); err != nil {
		return artifact{}, err
	}
	if p.os == "windows" { // where pipx and uv copy a script away from its environment, in which the runtime lies
		files["onnxtool/"+p.executable()] = contents[p.executable()]
		files[info+"entry_points.txt"] = fixedFile(0o644, []byte("[console_scripts]\nonnxtool = onnxtool.__main__:main\n"))
	} else { // so that the command starts without Python
		files[stem+".data/scripts/"+p.executable()] = contents[p.executable()]
	}
	for _, name := range []string{"LICENSE", noticesFile} {
		files[info+"licenses/"+name] = contents[name]
	}
	metadata, err := os.ReadFile(filepath.Join(root, "python", "METADATA"))
	if err != nil {
		return artifact{}, err
	}
	files[info+"METADATA"] = fixedFile(0o644, bytes.Replace(metadata, []byte("\nSummary:"), []byte("\nVersion: "+version+"\nSummary:"), 1))
	description := "Wheel-Version: 1.0\nGenerator: onnxtool\nRoot-Is-Purelib: false\n"
	for _, tag := range p.wheelTags() {
		description += "Tag: py3-none-" + tag + "\n"
	}
	files[info+"WHEEL"] = fixedFile(0o644, []byte(description))
	files[info+"RECORD"] = fixedFile(0o644, []byte(record(files)+info+"RECORD,,\n"))

	var packed bytes.Buffer
	err = writeZip(&packed, files)
	return artifact{fmt.Sprintf("%s-py3-none-%s.whl", stem, strings.Join(p.wheelTags(), ".")), packed.Bytes()}, err
}

func addModule(files fstest.MapFS, version string) error {
	python := os.DirFS(filepath.Join(root, "python"))
	names, _ := fs.Glob(python, "onnxtool/*.py") // the pattern is valid
	for _, name := range append(names, "onnxtool/py.typed") {
		data, err := fs.ReadFile(python, name)
		if err != nil {
			return err
		}
		files[name] = fixedFile(0o644, bytes.Replace(data, []byte(`"0+source"  # a wheel has its own here`), []byte(`"`+version+`"`), 1))
	}
	return nil
}

func record(files fstest.MapFS) string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sum := sha256.Sum256(files[name].Data)
		fmt.Fprintf(&lines, "%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(sum[:]), len(files[name].Data))
	}
	return lines.String()
}
