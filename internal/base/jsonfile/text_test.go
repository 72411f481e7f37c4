package jsonfile_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/onnxtool/onnxtool/internal/base/jsonfile"
)

type nested struct {
	Name  string              `json:"name"`
	Count int                 `json:"count"`
	Ratio *float64            `json:"ratio"`
	On    bool                `json:"on"`
	Parts []nested            `json:"parts"`
	Words map[string][]string `json:"words"`
}

// Whatever encoding/json writes, a Text reads as that does. Nothing else makes it panic.
func FuzzText(f *testing.F) {
	f.Add([]byte(`{"name": "a \"]}\\", "count": -3, "ratio": 1e-3, "on": true, "parts": [{"parts": []}, {}], "words": {"\u00e9,": ["x", ":"], "": null}}`))
	f.Add([]byte(`{"name": "\\`))
	f.Add([]byte(`{"parts": [}, "`))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = jsonfile.Text(data).Decode(new(nested))
		var want, got nested
		if json.Unmarshal(data, &want) != nil {
			return
		}
		written, _ := json.MarshalIndent(want, "", "\t")
		if err := jsonfile.Text(written).Decode(&got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v (%v)", written, got, err)
		}
	})
}
