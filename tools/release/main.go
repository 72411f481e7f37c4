// Command release builds the archives and wheels of a release, and their checksums, in dist/.
//
//	go run -C tools ./release v1.2.3 [PLATFORM...]
//
// For pip, it builds one wheel of the checkout as it is, and prints its name:
//
//	go run -C tools ./release -wheel FOLDER PLATFORM
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing/fstest"
)

const root = ".."

type platform struct {
	os, arch string
	static   bool // without the calls into ONNX Runtime, which need the C library
}

var platforms = []platform{
	{"linux", "amd64", false}, {"linux", "arm64", false}, {"linux", "amd64", true}, {"linux", "arm64", true},
	{"darwin", "amd64", false}, {"darwin", "arm64", false}, {"windows", "amd64", false}, {"windows", "arm64", false},
}

func (p platform) String() string {
	if p.static {
		return p.os + "_" + p.arch + "_static"
	}
	return p.os + "_" + p.arch
}

// An artifact is one file of a release.
type artifact struct {
	name string
	data []byte
}

func (a artifact) writeTo(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	fmt.Println(a.name)
	return os.WriteFile(filepath.Join(folder, a.name), a.data, 0o666)
}

func main() {
	log.SetFlags(0)
	wheelFolder := flag.String("wheel", "", "write one wheel to `FOLDER`")
	flag.Parse()
	var err error
	switch args := flag.Args(); {
	case *wheelFolder != "" && len(args) == 1:
		err = checkoutWheel(*wheelFolder, args[0])
	case *wheelFolder == "" && len(args) > 0:
		err = release(args[0], args[1:])
	default:
		err = errors.New("usage: go run -C tools ./release VERSION [PLATFORM...], or -wheel FOLDER PLATFORM")
	}
	if err != nil {
		log.Fatal(err)
	}
}

// named returns all platforms for no names.
func named(names ...string) ([]platform, error) {
	if len(names) == 0 {
		return platforms, nil
	}
	var chosen []platform
	for _, name := range names {
		i := slices.IndexFunc(platforms, func(p platform) bool { return p.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("%s is none of the platforms %v", name, platforms)
		}
		chosen = append(chosen, platforms[i])
	}
	return chosen, nil
}

func release(version string, only []string) error {
	chosen, err := named(only...)
	if _, invalid := pythonVersion(version); err != nil || invalid != nil {
		return errors.Join(err, invalid)
	}
	dist := filepath.Join(root, "dist")
	var checksums bytes.Buffer
	for _, p := range chosen {
		files, err := contents(version, p)
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
		for _, pack := range []func(string, platform, fstest.MapFS) (artifact, error){packArchive, packWheel} {
			a, err := pack(version, p, files)
			if err == nil {
				err = a.writeTo(dist)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", p, err)
			}
			fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(a.data), a.name)
		}
	}
	return artifact{"SHA256SUMS", checksums.Bytes()}.writeTo(dist)
}

// checkoutWheel takes the version that Go reads from git's tags and commit.
func checkoutWheel(folder, name string) error {
	chosen, err := named(name)
	if err != nil {
		return err
	}
	p := chosen[0]
	files, err := contents("", p)
	if err != nil {
		return err
	}
	version := "v0.0.0"
	if info, err := buildinfo.Read(bytes.NewReader(files[p.executable()].Data)); err == nil && goVersion.MatchString(info.Main.Version) {
		version = info.Main.Version
	}
	wheel, err := packWheel(version, p, files)
	if err != nil {
		return err
	}
	return wheel.writeTo(folder)
}

func packArchive(version string, p platform, files fstest.MapFS) (artifact, error) {
	extension, write := ".tar.gz", writeTar
	if p.os == "windows" {
		extension, write = ".zip", writeZip
	}
	var packed bytes.Buffer
	err := write(&packed, files)
	return artifact{fmt.Sprintf("onnxtool_%s_%s%s", version, p, extension), packed.Bytes()}, err
}

// writeZip lists no folders, since a wheel must record all that it lists.
func writeZip(w io.Writer, files fstest.MapFS) error {
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		if file.Mode&fs.ModeDir != 0 {
			continue
		}
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: file.ModTime}
		header.SetMode(file.Mode)
		member, err := archive.CreateHeader(header)
		if err == nil {
			_, err = member.Write(file.Data)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func writeTar(w io.Writer, files fstest.MapFS) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}
