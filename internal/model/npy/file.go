package npy

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	arraySuffix   = ".npy"
	archiveSuffix = ".npz"
	archiveMagic  = "PK"
)

// An Array is a tensor and the name that a file gives it.
type Array struct {
	Name  string
	Value *tensorvalue.Value
}

// ReadFile returns the arrays of a .npz file in their stored order, or the one
// array of a .npy file, named after the file. The content decides which it is.
func ReadFile(path string) ([]Array, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	arrays, err := readArrays(f, info.Size(), filepath.Base(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return arrays, nil
}

func readArrays(r io.ReaderAt, size int64, name string) ([]Array, error) {
	stream := bufio.NewReader(io.NewSectionReader(r, 0, size))
	if start, _ := stream.Peek(len(archiveMagic)); string(start) != archiveMagic {
		v, err := Read(stream)
		if err != nil {
			return nil, err
		}
		return []Array{{strings.TrimSuffix(name, arraySuffix), v}}, nil
	}
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("the archive is damaged, so save or copy it again: %w", err)
	}
	arrays := make([]Array, len(archive.File))
	for i, member := range archive.File {
		arrays[i].Name = strings.TrimSuffix(member.Name, arraySuffix)
		if arrays[i].Value, err = readMember(member); err != nil {
			return nil, fmt.Errorf("array %q: %w", arrays[i].Name, err)
		}
	}
	return arrays, nil
}

func readMember(member *zip.File) (*tensorvalue.Value, error) {
	r, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	v, err := Read(r)
	if err != nil {
		return nil, err
	}
	_, err = io.CopyN(io.Discard, r, 1) // reaching the end verifies the checksum
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return v, nil
}

// WriteFile writes an archive if path ends in .npz, and otherwise the one array
// that there must be. A failure leaves any earlier file as it was.
func WriteFile(path string, arrays []Array) error {
	if strings.EqualFold(filepath.Ext(path), archiveSuffix) {
		return atomicfile.Write(path, func(w io.Writer) error { return writeArchive(w, arrays) })
	}
	if len(arrays) != 1 {
		return fmt.Errorf("%s can hold one array, not %d: give a name that ends in %s", path, len(arrays), archiveSuffix)
	}
	return atomicfile.Write(path, func(w io.Writer) error { return Write(w, arrays[0].Value) })
}

func writeArchive(w io.Writer, arrays []Array) error {
	archive := zip.NewWriter(w)
	for _, a := range arrays {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: a.Name + arraySuffix, Method: zip.Store})
		if err != nil {
			return err
		}
		if err := Write(member, a.Value); err != nil {
			return fmt.Errorf("array %q: %w", a.Name, err)
		}
	}
	return archive.Close()
}
