package ort

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// tree makes empty files, and returns their folder, whose name is no fit pattern.
func tree(t *testing.T, files ...string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "[env]")
	for _, file := range files {
		path := filepath.Join(root, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestFind(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the layouts are those of Linux")
	}
	const (
		site    = "venv/lib/python3.12/site-packages/"
		wheel   = site + "onnxruntime/capi/libonnxruntime.so.1.29.0"
		qnn     = site + "onnxruntime_qnn/libonnxruntime_providers_qnn.so"
		conda   = "conda/lib/libonnxruntime.so.1"
		release = "release/lib/libonnxruntime.so"
		own     = "own/libonnxruntime_providers_mine.so"
	)
	root := tree(t, wheel, qnn, conda, release, own, "venv/bin/python3", "venv/pyvenv.cfg",
		site+"onnxruntime/capi/libonnxruntime_providers_shared.so", site+"onnxruntime_qnn-2.7.0.dist-info/RECORD",
		"conda/bin/python", "conda/conda-meta/history", "conda/lib/python3.11/site-packages/README")
	at := func(path string) string {
		if path == "" {
			return ""
		}
		return filepath.Join(root, path)
	}
	for _, c := range []struct {
		name, path, loader, variable, pluginVariable, flag string
		want                                               []string
	}{
		{name: "venv", path: "venv/bin", loader: "release/lib", want: []string{wheel, qnn}},
		{name: "conda", path: "conda/bin", want: []string{conda}},
		{name: "system", loader: "release/lib", want: []string{release}},
		{name: "variable", path: "venv/bin", variable: "release", want: []string{release, qnn}},
		{name: "flag", variable: "release", flag: wheel, want: []string{wheel, qnn}},
		{name: "plugins", path: "venv/bin", pluginVariable: "own", want: []string{wheel, own}},
	} {
		t.Run(c.name, func(t *testing.T) {
			for name, value := range map[string]string{
				"PATH": c.path, "HOME": "home", "LD_LIBRARY_PATH": c.loader, LibraryVariable: c.variable, PluginsVariable: c.pluginVariable,
			} {
				t.Setenv(name, at(value))
			}
			found, err := Find(at(c.flag), nil)
			got := append([]string{found.Runtime}, found.Plugins...)
			if err != nil || !slices.EqualFunc(got, c.want, func(a, b string) bool { return a == at(b) }) {
				t.Errorf("got %v, %v; want %v", got, err, c.want)
			}
		})
	}
	if got := packageVersion(at(qnn)); got != "2.7.0" {
		t.Errorf("version %q", got)
	}
	for _, path := range []string{"absent.so", "own"} {
		if _, err := Find(at(path), nil); !errors.Is(err, ErrNotFound) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestSettings(t *testing.T) {
	type options = map[string]string
	for _, c := range []struct {
		provider Provider
		device   *Device
		want     options
	}{
		{Provider{Name: "qnn"}, &Device{Type: "cpu"}, options{"backend_type": "htp", "enable_htp_fp16_precision": "1", "soc_model": "60"}},
		{Provider{Name: "QNNExecutionProvider", Options: options{"backend_path": "x"}}, &Device{Type: "npu"}, options{"backend_path": "x", "enable_htp_fp16_precision": "1"}},
		{Provider{Name: "qnn", Device: "gpu"}, nil, options{"backend_type": "gpu"}},
		{Provider{Name: "openvino", Device: "npu"}, nil, options{"device_type": "NPU"}},
		{Provider{Name: "openvino", Device: "npu"}, &Device{Type: "npu"}, options{}},
		{Provider{Name: "coreml", Device: "gpu"}, nil, options{"MLComputeUnits": "CPUAndGPU"}},
	} {
		if got := c.provider.Settings(c.device); !maps.Equal(got, c.want) {
			t.Errorf("%v: got %v, want %v", c.provider, got, c.want)
		}
	}
}

func TestMessages(t *testing.T) {
	const refusal = "/src/core/graph/model.cc:192 onnxruntime::Model::Model(onnx::ModelProto&&, const Options&) Unsupported model\nIR version (14)"
	if got, want := WithoutSource(refusal), "Unsupported model IR version (14)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for log, want := range map[string]string{
		"noise\nterminate called\n  what():  std::bad_alloc\nSIGABRT: abort\nPC=0x7f m=0\n": "SIGABRT: abort (std::bad_alloc)",
		"free(): invalid pointer\nSIGABRT: abort\nPC=0x7f m=0\n":                            "SIGABRT: abort (free(): invalid pointer)",
		"no licence\n": "exit status 1 (no licence)",
		"":             "exit status 1",
	} {
		if got := lastWords(log, "exit status 1"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
