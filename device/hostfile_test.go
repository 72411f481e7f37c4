package device_test

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/onnxtool/onnxtool/device"
)

const terseHost = "{\"devices\": [{\"type\": \"NPU\", \"soc\": null}],\r\n\"eps\": [{\"name\": \"QNNExecutionProvider\"}, {\"name\": \"DirectML\", \"built\": false}]}"

func TestHostFilesAsPeopleSaveThem(t *testing.T) {
	want := device.Host{Devices: []device.Device{{Type: "npu"}}, Providers: []device.Provider{{Name: "qnn", Built: true, Runnable: true}, {Name: "dml"}}}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(terseHost)
	for _, text := range []string{terseHost, "\ufeff" + terseHost, wide} {
		var got device.Host
		if err := got.UnmarshalJSON([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestFaultyHostFilesNameLineAndField(t *testing.T) {
	for text, mentions := range map[string][]string{
		"{\"devices\": [\n{\"type\": \"tpu\"}]}":                     {"line 2", "devices[0].type", "npu"},
		"{\"eps\": [\n\n{\"name\": \"qnm\"}]}":                       {"line 3", "eps[0].name", "qnn"},
		"{\"eps\": [{\"version\": \"1\"}]}":                          {"line 1", "eps[0].name"},
		"{\"eps\": [{\"name\": \"cuda\",\n\"devices\": [\"npu\"]}]}": {"line 2", "eps[0].devices[0]", "gpu"},
		"{\"eps\": [{\"name\": \"cpu\", \"runable\": false}]}":       {"runable", "runnable"},
		"{\"eps\": [{\"name\": \"cpu\"}, {\"name\": \"CPU\"}]}":      {"eps[1].name", "twice"},
		"{\"schema_version\": 2, \"later\": []}":                     {"schema_version", "newer"},
		"{}":                                                         {"neither devices nor eps"},
	} {
		err := new(device.Host).UnmarshalJSON([]byte(text))
		for _, mention := range mentions {
			if err == nil || !strings.Contains(err.Error(), mention) {
				t.Errorf("%s: no %q in %v", text, mention, err)
			}
		}
	}
}

func FuzzHostFile(f *testing.F) {
	f.Add([]byte(terseHost))
	f.Fuzz(func(t *testing.T, data []byte) {
		var h, again device.Host
		if h.UnmarshalJSON(data) != nil {
			return
		}
		written, err := json.Marshal(h)
		if err != nil || json.Unmarshal(written, &again) != nil || !reflect.DeepEqual(h, again) {
			t.Errorf("%+v reads back as %+v: %v", h, again, err)
		}
		if _, err := device.Resolve(h, device.Request{}); err != nil {
			t.Error(err)
		}
	})
}

// The sample stands for the files that users keep, so it must never be edited.
func TestVersion1OpensWhole(t *testing.T) {
	const path = "testdata/host-version-1.json"
	h, err := device.ReadHost(path)
	if err != nil {
		t.Fatal(err)
	}
	stored, _ := os.ReadFile(path)
	if again, err := json.Marshal(h); err != nil || !bytes.Equal(again, bytes.TrimSpace(stored)) {
		t.Errorf("it is written back as %s, %v", again, err)
	}
	if r := resolve(t, h, device.Request{}); r.Target.String() != "qnn:npu" || r.Target.SoC != "SC8380XP" {
		t.Errorf("it resolves to %+v", r.Target)
	}
}
