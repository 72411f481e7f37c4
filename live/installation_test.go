package live_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/live"
)

func TestProvidersForABinding(t *testing.T) {
	library, plugin := filepath.Join(t.TempDir(), "libonnxruntime.so"), filepath.Join(t.TempDir(), "libonnxruntime_providers_qnn.so")
	if _, err := live.Find(live.Config{Library: library}); !errors.Is(err, live.ErrNotFound) {
		t.Errorf("with no library: got %v", err)
	}
	if err := errors.Join(os.WriteFile(library, nil, 0o600), os.WriteFile(plugin, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	found, err := live.Find(live.Config{Library: library, Plugins: []string{plugin}})
	if err != nil || found.Library != library {
		t.Fatalf("got %v, %v", found, err)
	}
	got, err := found.Providers(epcompat.Target{EP: "qnn", SoC: "v68", Then: []epcompat.Target{{EP: "webgpu"}, {EP: "cpu"}}})
	if err != nil || len(got) != 2 {
		t.Fatalf("got %v, %v", got, err)
	}
	if p := got[0]; p.FullName != "QNNExecutionProvider" || p.Plugin != plugin || p.Options["backend_type"] != "htp" || p.Options["soc_model"] != "30" {
		t.Errorf("the first is %+v", p)
	}
	if p := got[1]; p.Name != "webgpu" || p.Plugin != "" {
		t.Errorf("the second is %+v", p)
	}
}
