package ort

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func TestPathsInOptionsBecomeAbsolute(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"config.json", "htp", "libOwn.so"} {
		if err := os.WriteFile(name, nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	paths := map[string]string{"load_config": "config.json", "op_affinity": "absent", "cache_dir": "new", "qnn_saver_path": "libOwn.so"}
	given := map[string]string{"backend_type": "htp", "backend_path": "libQnnHtp.so", "profiling_file_path": "", "ratio": "0.5"}
	want := maps.Clone(given)
	for name, path := range paths {
		given[name] = path
		want[name], _ = filepath.Abs(path)
	}
	got, err := withAbsolutePaths([]Provider{{Options: given}})
	if err != nil || !maps.Equal(got[0].Options, want) || given["cache_dir"] != "new" {
		t.Errorf("got %v, %v from %v", got, err, given)
	}
}
