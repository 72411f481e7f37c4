package probe

import (
	"fmt"
	"slices"
	"strings"
)

// The templates: each varies one thing about the forms.
const (
	Types     = "types"     // the plain form in every dtype, between graph inputs and outputs
	Inner     = "inner"     // between other nodes
	Entry     = "entry"     // between graph inputs and other nodes
	Exit      = "exit"      // between other nodes and graph outputs
	Island    = "island"    // between nodes that stay on the CPU
	Forms     = "forms"     // attribute values, broadcasts and optional inputs
	Ranks     = "ranks"     // every rank up to 6
	Weights   = "weights"   // weights quantized otherwise than the activations
	Constants = "constants" // each constant input given at run time
	Opsets    = "opsets"    // every version of the operator
	Dynamic   = "dynamic"   // a dim that is not fixed
	Patterns  = "patterns"  // a few operators together
)

// Templates lists the templates.
func Templates() []string {
	return []string{Types, Inner, Entry, Exit, Island, Forms, Ranks, Weights, Constants, Opsets, Dynamic, Patterns}
}

// A Case is one small model.
type Case struct {
	Template string `json:"template"`
	Op       string `json:"op"` // an operator, as Op or domain::Op, or the name of a pattern
	DType    string `json:"dtype"`
	Opset    int    `json:"opset"`
	Form     string `json:"form"`
}

func (c Case) String() string {
	return fmt.Sprintf("%s %s @%d %s", c.Template, c.DType, c.Opset, c.Form)
}

const (
	maxAxes       = 6
	optionalOpset = 15 // from which an island can be built
)

// A caseList collects valid cases, each once.
type caseList struct {
	cases []Case
	seen  map[Case]bool
}

// Cases returns all cases, always in the same order.
func Cases() []Case {
	l := caseList{seen: map[Case]bool{}}
	forms := readForms(operatorForms)
	known := map[string]bool{}
	for _, f := range forms {
		if !known[f.op] {
			l.addPlain(f)
		}
		known[f.op] = true
		l.addVariants(f)
	}
	for _, f := range readForms(patternForms) {
		l.add(Patterns, f.withAxes(defaultAxes), slices.Concat(commonDTypes, []string{"uint8", "int8", "uint16", "int16", "int4"}))
		l.addRanks(Patterns, f)
	}
	return l.cases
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
