package profile

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

// withOps returns a profile whose operators stand on line 2.
func withOps(ops string) string {
	return `{"format": 1, "ep": "mine", "devices": ["npu"], "evidence": "estimated", "traits": {"kind": "compiling", "units": "standard"},` +
		` "socs": [{"name": "old"}, {"name": "new"}], "options": {"level": {"default": "2"}},` + "\n" + `"ops": {` + ops + "}}"
}

func withTimes(fields string) string {
	return `{"format": 1, "ep": "qnn", "devices": ["npu"], "extends": "qnn", "times": [{"megahertz": 1, "memory": 1, ` + fields + `}]}`
}

func amending(fields string) string {
	return `{"format": 1, "ep": "qnn", "devices": ["npu"], "extends": "qnn", ` + fields + `}`
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{"format": 2, "later": true}`:                                   "format 2 is newer",
		`{"ep": "qnn"}`:                                                  "line 1: format: must be 1",
		`{"format": 1, "ep": "cuda", "devices": ["npu"]}`:                "devices[0]: cuda has no npu device",
		`{"format": 1, "ep": "x", "devices": ["npu"]}`:                   "evidence: missing",
		`{"format": 1, "ep": "x", "devices": ["npu"], "extends": "qnm"}`: `extends: unknown provider "qnm"`,

		withTimes(`"chip": "QCS910"`):                                         `times[0].chip: unknown chip "QCS910" (did you mean "QCS9100"?)`,
		withTimes(`"chip": "QCS9100", "like": "QCS9100"`):                     "is not the chip of an earlier entry",
		withTimes(`"chip": "QCS9100", "prices": {"unary": {"elements": -1}}`): "times[0].prices.unary: a price must be above 0",

		amending(`"adds": {"Erf": {}}`):                  `adds.Erf: there is no entry or fusion "Erf"`,
		amending(`"adds": {"Add": {"socs": ["v99"]}}`):   `adds.Add.socs: unknown chip or generation`,
		amending(`"without": {"fusions": ["qnn-gel"]}`):  `did you mean "qnn-gelu"`,
		amending(`"adds": {"Add": null}`):                `withdraws an operator in "ops"`,
		amending(`"without": {"units": ["conv"]}`):       `did you mean "Conv"`,
		amending(`"without": {"options": ["soc_mode"]}`): `did you mean "soc_model"`,
		withOps(`"Add": {}}, "adds": {"Add": {}`):        `extends: missing`,

		withOps(`"Add": {"opset": "7"}`):                         `line 2: ops.Add.opset: unknown field "opset" (did you mean "opsets"?)`,
		withOps(`"Add": {"opsets": 7}`):                          "ops.Add.opsets: expected a string, found number",
		withOps(`"Add": {"opsets": "9-7"}`):                      `"9-7" is no range`,
		withOps(`"Add": {"inputs": {"first": {}}}`):              `ops.Add.inputs.first: "first" is no range`,
		withOps(`"Add": {"any": [{"types": {"T": "float33"}}]}`): `ops.Add.any[0].types.T: "float33" is no type`,
		withOps(`"Add": {"attributes": {"a": {"most": 1}}}`):     "ops.Add.attributes.a: expected a list",
		withOps(`"Add": {"not": {"socs": ["newer"]}}`):           `ops.Add.not.socs: unknown chip or generation "newer"`,
		withOps(`"Add": {"options": {"lever": [1]}}`):            `did you mean "level"`,
		withOps(`"Add": {"hazards": [{"if": {}, "code": "a"}]}`): "ops.Add.hazards[0]: needs a code and a message",
		withOps(`"Add": {}, "Sub|Add": {}`):                      "Add has another entry",
		withOps(`"matmul": {}`):                                  `did you mean "MatMul"`,
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestAHazardIsMildIfItSaysSoOrItsCodeAlwaysWas(t *testing.T) {
	for members, want := range map[string]bool{
		`"code": "mine"`: false, `"code": "mine", "mild": true`: true,
		`"code": "large-angle"`: true, `"code": "large-angle", "mild": false`: false,
	} {
		var f Finding
		if err := json.Unmarshal([]byte("{"+members+"}"), &f); err != nil || f.reason().Mild != want {
			t.Errorf("%s: mild is not %v, or %v", members, want, err)
		}
	}
}

func TestRanges(t *testing.T) {
	for text, want := range map[string]string{"4": "4", "3-5, 6": "3-6", "1,13+": "1,13+", "0+": "*", "*": "*", "7-12,14": "7-12,14"} {
		var r Range
		if err := r.UnmarshalText([]byte(text)); err != nil || r.String() != want {
			t.Errorf("%s: got %s, %v", text, r, err)
		}
	}
	if r := RangeOf(2, 100); !r.Has(2) || r.Has(3) || !r.Has(1000) {
		t.Errorf("wrong members in %s", r)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(withOps(`"Add|Sub": {"opsets": "7+", "signatures": ["quint8/channel * -> sequence"], "attributes": {"a": {"min": 1}, "b": ["c", 1]},
		"inputs": {"0-1": {"rank": "1-4", "constant": true}}, "any": [{"if": {"socs": ["old+"]}, "not": {"predicates": ["x"]}}]}`)))
	f.Add([]byte(`{"format": 1, "ep": "qnn", "devices": ["npu"], "extends": "qnn", "ops": {"Add": null}}`))
	f.Add([]byte(withOps(`"` + strings.Repeat(`\u007f\u0001`, lineWidth) + `": {}`)))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse(data)
		if err != nil {
			return
		}
		first, err := Marshal(file)
		if err == nil {
			file, err = Parse(first)
		}
		if err != nil {
			t.Fatalf("%v in\n%s", err, first)
		}
		if second, _ := Marshal(file); !bytes.Equal(first, second) {
			t.Errorf("wrote\n%s\nand then\n%s", first, second)
		}
	})
}
