package cli

import (
	"strings"
	"testing"
)

const (
	checkInvalid = `g (float[2] x, int64[2] i) => (float[2] y) { ["mix` + "\x1b" + `ed"] y = Add(x, i) }`
	checkUntidy  = `g (float[n] x) => (float[2] y) { y = Relu(x) a = Neg(x) b = Neg(x) c = Neg(x) d = Neg(x) e = Neg(x) }`
)

func TestCheckText(t *testing.T) {
	invalid, untidy := modelFile(t, checkInvalid), modelFile(t, checkUntidy)
	o := run("check", untidy, invalid).expect(t, statusNo, "valid (5 warnings)", "2 more like these", "error[type-mismatch] #0 Add", "invalid (1 error)")
	if strings.Contains(o.stdout, "\x1b") {
		t.Error("an escape code from the model reached the terminal")
	}
	run("check", untidy, "--all").expect(t, statusDone, `#5 Neg -> "e"`)
	run("check", untidy, "--strict").expect(t, statusNo)
	run("check", untidy, "--strict", "--ignore", "dead-node").expect(t, statusDone, ": valid\n")
	run("check", untidy, "--dim", "n=3").expect(t, statusNo, "declared-shape")
	run("check", untidy, "--dim", "m=3").expect(t, statusFailed, `"n"`)
	run("check", untidy, "--ignore", "dead-nodes").expect(t, statusFailed, "dead-node", "--list")
	run("check").expect(t, statusFailed, "needs 1 model file")
}

func TestCheckExplains(t *testing.T) {
	run("check", "--explain", "cycle").expect(t, statusDone, "depends on its own result", "remedy:")
	run("check", "--list").expect(t, statusDone, "cycle", "unused-function")
	var document struct{ Rules []struct{ Code, Why string } }
	run("check", "--explain", "cycle", "--format", "json").decode(t, &document)
	if len(document.Rules) != 1 || document.Rules[0].Code != "cycle" || document.Rules[0].Why == "" {
		t.Errorf("got %+v", document)
	}
}

func TestCheckJSON(t *testing.T) {
	var document struct {
		Findings []struct{ Code, Node, Remedy string }
	}
	run("check", modelFile(t, checkInvalid), "--format", "json").expect(t, statusNo).decode(t, &document)
	if f := document.Findings; len(f) != 1 || f[0].Code != "type-mismatch" || f[0].Node != "#0" || f[0].Remedy == "" {
		t.Errorf("got %+v", document)
	}
	run("check", modelFile(t, checkUntidy), "--ignore", "dead-node", "--format", "json").expect(t, statusDone, `"findings":[]`)
}

func TestCheckSARIF(t *testing.T) {
	var log struct {
		Version string
		Runs    []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Invocations []struct{ ExecutionSuccessful bool }
			Results     []struct {
				RuleID, Level string
				RuleIndex     int
			}
		}
	}
	run("check", "--format", "sarif", modelFile(t, checkInvalid), "absent.onnx", modelFile(t, checkUntidy)).
		expect(t, statusFailed, `"uri":"file:///`, "absent.onnx").decode(t, &log)
	if log.Version != "2.1.0" || len(log.Runs) != 1 || len(log.Runs[0].Results) != 6 || log.Runs[0].Invocations[0].ExecutionSuccessful {
		t.Fatalf("got %+v", log)
	}
	for i, result := range log.Runs[0].Results {
		if log.Runs[0].Tool.Driver.Rules[result.RuleIndex].ID != result.RuleID || (result.Level == "error") != (i == 0) {
			t.Errorf("result %d: %+v", i, result)
		}
	}
}

func TestSARIFMessagesArePlainText(t *testing.T) {
	model := modelFile(t, `g (float[2] x, float[3] z) => (float[2] y) { ["[a](1)"] y = Add(x, z) }`)
	run("check", "--format", "sarif", model, "no{0}.onnx").expect(t, statusFailed, "no{{0}}.onnx", "float32[2]", "[a] (1)")
}
