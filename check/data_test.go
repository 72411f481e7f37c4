package check_test

import (
	"os"
	"testing"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

const (
	compiledPart   = `{ h = com.microsoft.EPContext<embed_mode = 0, ep_cache_context = "file">(x) y = com.microsoft.EPContext<embed_mode = 0, ep_cache_context = "file">(h) }`
	externalWeight = `> { y = Add(x, w) }`
)

// fileCases are models beside a file of that name with some content.
var fileCases = []struct{ want, text, body, name, content string }{
	{"valid", "", compiledPart, "file", "compiled"},
	{"data-missing", `no file "file"`, compiledPart, "other", "compiled"},
	{"data-missing", "Git LFS", compiledPart, "file", "version https://git-lfs.github.com/spec/v1\n"},
	{"data-missing", "empty", compiledPart, "file", ""},
	{"data-refused", "../file", `{ y = com.microsoft.EPContext<embed_mode = 0, ep_cache_context = "../file">(x) }`, "file", "compiled"},
	{"data-refused", "basepath", `<float w = ["location": "file", "basepath": "."]` + externalWeight, "file", "1234"},
	{"data-refused", "digits", `<float w = ["location": "file", "offset": "+0"]` + externalWeight, "file", "1234"},
	{"data-unportable", "length 0", `<float w = ["location": "file", "length": "0"]` + externalWeight, "file", "1234"},
	{"data-unportable", "no length", `<float w = ["location": "file"]` + externalWeight, "file", "12345"},
	{"data-unportable", "two dots", `<float w = ["location": "a..b"]` + externalWeight, "a..b", "1234"},
}

func TestFilesBesideTheModel(t *testing.T) {
	for _, test := range fileCases {
		t.Chdir(t.TempDir())
		model := `<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]> g (float x) => (float y) ` + test.body
		for name, content := range map[string]string{"m.onnxtxt": model, test.name: test.content} {
			if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		expect(t, findings(t, modeltest.Open(t, "m.onnxtxt"), check.Options{}), test.want, test.text)
	}
}
