// Package testenv finds what some tests need beyond a Go toolchain.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of something, or fails it in CI, which must provide everything.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// missingMaterial is Missing for the reference material, which an outside contributor's CI cannot have.
func missingMaterial(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("ONNXTOOL_WITHOUT_SHARED") != "" {
		t.Skipf(format, args...)
	}
	Missing(t, format, args...)
}

// Root returns the folder of the repository.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "LICENSE")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run inside the repository")
	return ""
}

// Shared returns a path in the reference material beside the repository.
func Shared(t testing.TB, elements ...string) string {
	t.Helper()
	path := filepath.Join(Root(t), "..", "shared", filepath.Join(elements...))
	if _, err := os.Stat(path); err != nil {
		missingMaterial(t, "no reference material: %v", err)
	}
	return path
}

// Corpus returns the paths of the corpus models, which have no weights.
func Corpus(t testing.TB) []string {
	t.Helper()
	return Models(t, Shared(t, "corpus", "models"))
}

// Models returns the paths of the binary models in a folder, of which there must be some.
func Models(t testing.TB, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.onnx"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no models in %s: %v", dir, err)
	}
	return paths
}

// Suite returns the folder of ONNX's exported operator cases.
func Suite(t testing.TB) string {
	t.Helper()
	return data(t, "suite")
}

// Hydrated returns the folder of the corpus models with seeded weights.
func Hydrated(t testing.TB) string {
	t.Helper()
	return data(t, "hydrated")
}

func data(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("ONNXTOOL_TEST_DATA")
	if dir == "" {
		missingMaterial(t, "ONNXTOOL_TEST_DATA is not set; .ci/run prepares that folder")
	}
	return filepath.Join(dir, name)
}
