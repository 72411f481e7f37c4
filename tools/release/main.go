// Command release builds the archives of a release, and their checksums, in dist/.
//
//	go run -C tools ./release v1.2.3
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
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

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: go run -C tools ./release VERSION [PLATFORM...]")
	}
	if err := release(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func release(version string, only []string) error {
	dist := filepath.Join(root, "dist")
	if err := os.MkdirAll(dist, 0o777); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, p := range platforms {
		if len(only) > 0 && !slices.Contains(only, p.String()) {
			continue
		}
		name, archive, err := pack(version, p)
		if err == nil {
			err = os.WriteFile(filepath.Join(dist, name), archive, 0o666)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
		log.Println(name)
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	if checksums.Len() == 0 {
		return fmt.Errorf("%v is none of the platforms %v", only, platforms)
	}
	return os.WriteFile(filepath.Join(dist, "SHA256SUMS"), checksums.Bytes(), 0o666)
}

func pack(version string, p platform) (name string, archive []byte, err error) {
	files, err := contents(version, p)
	if err != nil {
		return "", nil, err
	}
	var packed bytes.Buffer
	name = fmt.Sprintf("onnxtool_%s_%s", version, p)
	if p.os == "windows" {
		name, err = name+".zip", writeZip(&packed, files)
	} else {
		name, err = name+".tar.gz", writeTar(&packed, files)
	}
	return name, packed.Bytes(), err
}

func writeZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}

func writeTar(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}
