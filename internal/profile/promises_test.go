package profile

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// The samples stand for the files that users keep, so they must never be edited.
func TestFormat1OpensWhole(t *testing.T) {
	paths, _ := filepath.Glob("testdata/format-1/*.json")
	if len(paths) == 0 {
		t.Fatal("the samples are gone")
	}
	for _, path := range paths {
		stored, _ := os.ReadFile(path)
		f, err := Parse(stored)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		checkNames(t, f)
		again, err := Marshal(f)
		var want, got any
		if err := errors.Join(err, json.Unmarshal(stored, &want), json.Unmarshal(again, &got)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is written back as %s, %v", path, again, err)
		}
		target, err := Select(Query{File: path})
		if err == nil {
			_, err = target.Describe()
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

// A user's profile may use any of these names. A line may be added, but after a release none may change or go.
func TestNamesArePromised(t *testing.T) {
	var lines []string
	for name := range code().predicates {
		lines = append(lines, "predicate "+name)
	}
	for name := range code().fusions {
		lines = append(lines, "fusion "+name)
	}
	for name := range code().dialects {
		if selectors(name) != nil {
			lines = append(lines, "units "+name)
		}
	}
	paths, _ := fs.Glob(builtIn, "data/*/*.json")
	for _, path := range paths {
		p, err := decodeBuiltIn(path)
		if err == nil {
			p, err = p.inherit(0)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, device := range p.Devices {
			lines = append(lines, "extends "+p.EP+":"+device+"@"+p.EPVersion)
		}
		for _, generation := range p.socNames() {
			lines = append(lines, "soc "+p.EP+" "+generation)
		}
		for name := range p.Options {
			lines = append(lines, "option "+p.EP+" "+name)
		}
	}
	slices.Sort(lines)
	modeltest.Golden(t, "testdata/names.txt", strings.Join(slices.Compact(lines), "\n")+"\n")
}
