package cli

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

type outcome struct {
	stdout, stderr string
	status         int
}

func run(args ...string) outcome {
	var stdout, stderr strings.Builder
	status := Run(args, &stdout, &stderr)
	return outcome{stdout.String(), stderr.String(), status}
}

// expect checks the exit status, and that each text is in one of the two outputs.
func (o outcome) expect(t *testing.T, status int, texts ...string) outcome {
	t.Helper()
	if o.status != status {
		t.Fatalf("exit status %d, want %d\n%s%s", o.status, status, o.stdout, o.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			t.Errorf("no %q in\n%s%s", text, o.stdout, o.stderr)
		}
	}
	return o
}

func (o outcome) decode(t *testing.T, document any) {
	t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), document); err != nil {
		t.Fatalf("%v in\n%s%s", err, o.stdout, o.stderr)
	}
}

// modelFile saves a model given in text syntax, and returns its path.
func modelFile(t *testing.T, text string) string {
	t.Helper()
	return modeltest.File(t, modeltest.Parse(t, text))
}

func TestUsageErrorsAreDocumentsToo(t *testing.T) {
	var document struct {
		SchemaVersion int `json:"schema_version"`
		Error         struct{ Code string }
	}
	run("inspect", "--nonsense", "--format", "json").expect(t, statusFailed, "--nonsense", "--help").decode(t, &document)
	if document.SchemaVersion != 1 || document.Error.Code != "usage" {
		t.Errorf("got %+v", document)
	}
}

func TestMisleadingOutputsAndIdleFlags(t *testing.T) {
	path := modelFile(t, dynamicModel)
	run("convert", path, "-o", "-").expect(t, statusFailed, "standard output")
	run("convert", path, "-o", path+".TFLite").expect(t, statusFailed, "not a .tflite file")
	run("simplify", path, "--dry-run", "--rtol", "0.1").expect(t, statusDone, "nothing was verified")
	run("extract", path, "-o", path, "--output", "y").expect(t, statusFailed, "named twice")
	run("extract", path, "--dry-run", "--outputs", "y", "--type", "z=float32[1]").expect(t, statusFailed, `"z" is not an input or output`)
	run("edit", path, "--dry-run", "--name-nodes", "--type", "y=float32[1]").expect(t, statusFailed, `"y" is not named by --add-input`)
	run("diff", path, path, "--run", "--soc", "v75").expect(t, statusFailed, "--ep")
	run("diff", path, path, "-o", path+".html", "--dry-run").expect(t, statusDone, "nothing written")
}

func TestHelpListsEveryFlagOnce(t *testing.T) {
	for _, c := range commands() {
		_, flags, _ := strings.Cut(run(c.name, "--help").expect(t, statusDone, "Examples:").stdout, "\nFlags:")
		c.build(&app{}).Flags().VisitAll(func(flag *pflag.Flag) {
			if count := len(regexp.MustCompile(`(?m)^  (-., |    )--`+flag.Name+` `).FindAllString(flags, -1)); count != 1 {
				t.Errorf("%s --%s is listed %d times", c.name, flag.Name, count)
			}
		})
	}
	run("fit", "--help").expect(t, statusDone, "Target:", "--ep PROVIDER ")
	run("compat", "--help").expect(t, statusDone, "text, json, markdown")
}

func TestCompletions(t *testing.T) {
	run("__complete", "fit", "--skip", "").expect(t, statusDone, "merge-axes\n")
	run("__complete", "fit", "--allow", "freeze,").expect(t, statusDone, "freeze,approximate\n")
	run("__complete", "resolve", "--ep", "").expect(t, statusDone, "qnn\n")
	run("completion", "zsh").expect(t, statusDone, "#compdef onnxtool")
}
