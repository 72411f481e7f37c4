package cli

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/onnxtool/onnxtool/internal/modeltest"
)

// A line may be added to these golden files, but after a release none may change or go.

func TestFlagsArePromised(t *testing.T) {
	var lines []string
	for _, command := range newRoot(&app{}, commands()).Commands() {
		if command.Example == "" {
			t.Errorf("%s has no example", command.Name())
		}
		lines = append(lines, command.Use)
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			line := command.Name() + " --" + flag.Name
			if flag.Shorthand != "" {
				line += " -" + flag.Shorthand
			}
			if flag.NoOptDefVal == "" {
				line += " VALUE"
			}
			lines = append(lines, line)
		})
	}
	modeltest.Golden(t, "testdata/flags.txt", strings.Join(lines, "\n")+"\n")
}

func TestJSONFieldsArePromised(t *testing.T) {
	const classifier, encoder = "../../testdata/models/classifier.onnx", "../../testdata/models/encoder.onnx"
	out, broken := filepath.Join(t.TempDir(), "out.onnx"), modelFile(t, brokenModel)
	host := hostFile(t, `{"devices": [{"type": "npu"}], "eps": [{"name": "qnn"}, {"name": "cpu"}]}`)
	fields := map[string]bool{}
	for _, args := range [][]string{
		{"inspect", classifier, "--nodes"}, {"inspect", classifier, "--tensor", "head.bias"}, {"inspect", "absent.onnx"},
		{"compat", classifier, "--ep", "qnn", "--max-partitions", "1"}, {"compat", "--ep", "qnn", "--op", "Resize"},
		{"fit", classifier, "--ep", "qnn", "-o", out}, {"check", broken}, {"simplify", encoder, "-o", out},
		{"convert", encoder, "--opset", "13", "--fp16", "-o", out}, {"extract", classifier, "--outputs", "flat", "-o", out},
		{"diff", classifier, encoder}, {"devices", "--host", host}, {"resolve", encoder, "--host", host}, {"version"},
	} {
		var document any
		if err := json.Unmarshal([]byte(run(append(args, "--format", "json")...).stdout), &document); err != nil {
			t.Fatalf("%v: %v", args, err)
		}
		collectFields(fields, args[0]+" ", document)
	}
	modeltest.Golden(t, "testdata/fields.txt", strings.Join(slices.Sorted(maps.Keys(fields)), "\n")+"\n")
}

// collectFields leaves out keys that are data, such as operators and domains.
func collectFields(fields map[string]bool, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if key != "" && key == strings.ToLower(key) && !strings.ContainsAny(key, ".:-") {
				fields[path+"."+key] = true
				collectFields(fields, path+"."+key, inner)
			}
		}
	case []any:
		for _, inner := range value {
			collectFields(fields, path+"[]", inner)
		}
	}
}
