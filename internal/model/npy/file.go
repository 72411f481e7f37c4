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

// An Entry describes an array that has not been read.
type Entry struct {
	Name  string
	Type  tensorvalue.Type
	Shape []int64
}

// ReadFile returns the arrays of a .npz file in their stored order, or the one
// array of a .npy file, named after the file. The content decides which it is.
func ReadFile(path string) ([]Array, error) {
	var arrays []Array
	if err := walkFile(path, readInto(&arrays)); err != nil {
		return nil, err
	}
	return arrays, nil
}

func readInto(arrays *[]Array) visitor {
	return func(name string, r io.Reader) error {
		v, err := Read(r)
		if err != nil {
			return err
		}
		*arrays = append(*arrays, Array{name, v})
		// Reaching the end verifies an archive's checksum.
		if _, err := io.CopyN(io.Discard, r, 1); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	}
}

// List describes what ReadFile would return, from the headers alone.
func List(path string) ([]Entry, error) {
	var entries []Entry
	err := walkFile(path, func(name string, r io.Reader) error {
		h, err := readHeader(r)
		entries = append(entries, Entry{name, h.typ, h.shape})
		return err
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// A visitor is given an array's name, and its bytes in the .npy format.
type visitor func(name string, r io.Reader) error

func walkFile(path string, visit visitor) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := walk(f, info.Size(), filepath.Base(path), visit); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func walk(r io.ReaderAt, size int64, name string, visit visitor) error {
	stream := bufio.NewReader(io.NewSectionReader(r, 0, size))
	if start, _ := stream.Peek(len(archiveMagic)); string(start) != archiveMagic {
		return visit(strings.TrimSuffix(name, arraySuffix), stream)
	}
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return fmt.Errorf("the archive is damaged, so save or copy it again: %w", err)
	}
	for _, member := range archive.File {
		name := strings.TrimSuffix(member.Name, arraySuffix)
		if err := visitMember(member, name, visit); err != nil {
			return fmt.Errorf("array %q: %w", name, err)
		}
	}
	return nil
}

func visitMember(member *zip.File, name string, visit visitor) error {
	r, err := member.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	return visit(name, r)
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
