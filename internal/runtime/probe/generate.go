package probe

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

const (
	maxAxes       = 6
	optionalOpset = 15 // from which an island can be built
	// The opsets that the cases span.
	oldestOpset = 7
	newestOpset = 25
)

// A caseList collects cases, each once.
type caseList struct {
	cases []Case
	seen  map[Case]bool
}

// generate returns all cases, valid or not.
func generate() []Case {
	l := caseList{seen: map[Case]bool{}}
	forms := readForms(operatorForms)
	known := map[string]bool{}
	for _, f := range forms {
		if !known[f.op] {
			l.addPlain(f)
		}
		if !known[f.op] || f.opset != defaultOpset {
			l.addOpsets(f)
		}
		known[f.op] = true
		l.addVariants(f)
	}
	for _, f := range schemaForms() {
		if !known[f.op] {
			l.addPlain(f)
			l.addOpsets(f)
		}
	}
	for _, f := range readForms(patternForms) {
		l.add(Patterns, f.withAxes(defaultAxes), slices.Concat(commonDTypes, []string{"uint8", "int8", "uint16", "int16", "int4"}))
		l.addRanks(Patterns, f)
	}
	return append(l.cases, randomCases()...)
}

func (l *caseList) addPlain(f form) {
	f = f.withAxes(defaultAxes)
	dtypes := slices.Concat(commonDTypes, rareDTypes)
	l.add(Types, f, dtypes)
	l.add(Inner, f, slices.DeleteFunc(dtypes, func(name string) bool { return name[0] == 'q' || name == "float32" }))
	if f.opset >= optionalOpset {
		l.add(Island, f, []string{"float32", "float16", "float64", "int32", "bool", "uint8"})
	}
	l.add(Entry, f, []string{"float64"})
	l.add(Exit, f, []string{"float64"})
	for _, variant := range f.runTimeVariants() {
		l.add(Constants, variant, []string{"float32", "quint8"})
	}
	for _, open := range f.dynamicVariants() {
		l.add(Dynamic, open, []string{"float32", "int64", "quint8"})
	}
}

func (l *caseList) addVariants(f form) {
	plain := f.withAxes(defaultAxes)
	l.add(Forms, plain, commonDTypes)
	if strings.HasPrefix(f.text, "Cast") || strings.HasPrefix(f.text, "Dequantize") {
		l.add(Forms, plain, rareDTypes[:8])
		l.add(Inner, plain, slices.Concat(commonDTypes[:5], rareDTypes[:8]))
	}
	if f.opset >= optionalOpset {
		l.add(Island, plain, []string{"int64"})
	}
	for _, template := range []string{Inner, Entry, Exit} {
		l.add(template, plain, []string{"int64"})
	}
	if f.uses("WU") {
		l.add(Weights, plain, slices.Concat(weightDTypes, []string{"qint8", "qint16", "quint16/asymmetric", "qint16/asymmetric"}))
	}
	l.addRanks(Ranks, f)
}

func (l *caseList) addRanks(template string, f form) {
	if !strings.Contains(f.text, "*") {
		return
	}
	for n := range maxAxes + 1 {
		l.add(template, f.withAxes(n), []string{"float32", "int32", "bool", "quint8", "quint16"})
	}
}

func (l *caseList) add(template string, f form, dtypes []string) {
	if !f.uses("TUCWBF") {
		dtypes = []string{"float32"} // the form names its types itself
	}
	for _, dtype := range dtypes {
		c := Case{template, f.op, dtype, f.opset, f.text}
		model := c
		if !slices.Contains([]string{Inner, Entry, Exit, Island}, template) {
			model.Template = ""
		}
		if !l.seen[model] {
			l.seen[model] = true
			l.cases = append(l.cases, c)
		}
	}
}

func (l *caseList) addOpsets(f form) {
	domain, name := query.SplitOpName(f.op)
	for _, op := range schema.Versions(domain, name) {
		if f.opset = max(op.Since, oldestOpset); domain == "" && op.Since <= newestOpset {
			l.add(Opsets, f.withAxes(defaultAxes), []string{"float32", "int64", "bool"})
		}
	}
}

// schemaForms makes a form for each of ONNX's operators that needs no attribute, from its signature alone.
func schemaForms() []form {
	var forms []form
	for op := range schema.All() {
		needsAttribute := slices.ContainsFunc(op.Attributes, func(a schema.Attribute) bool { return a.Required })
		if op.Domain != "" || op.Vendor || op.MinInputs == 0 || needsAttribute || op != schema.Lookup("", op.Name, newestOpset) {
			continue
		}
		text := op.Name
		for i := range op.MinInputs {
			if elem, fixed := op.Input(i).Types.Tensor.Only(); fixed {
				text += " " + elem.String() + "[4*]"
			} else {
				text += " T[4*]"
			}
		}
		forms = append(forms, form{op.Name, max(op.Since, defaultOpset), text + " >X" + strings.Repeat("+X", max(op.MinOutputs-1, 0))})
	}
	return forms
}
