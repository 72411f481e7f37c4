package check

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// oldestOpset is the first that ONNX Runtime promises to load.
const oldestOpset = 7

// The IR versions that brought opset imports, initializers that are not inputs, and functions.
const (
	irOpsets       = 3
	irInitializers = 4
	irFunctions    = 8
)

func (c *checker) checkHeader() {
	m, runtime := c.model, release.Measured()
	ir, opset := m.IRVersion(), m.Opset("")
	needed := graph.MinIRVersion(opset)
	if len(m.Functions()) > 0 {
		needed = max(needed, irFunctions)
	}
	remedy := fmt.Sprintf("set ir_version to %d", max(needed, irInitializers))
	switch {
	case ir < 1:
		c.reportWith(&missingIRVersion, place{}, remedy, "ir_version is %d", ir)
	case ir > runtime.MaxIR:
		if needed > runtime.MaxIR {
			remedy = fmt.Sprintf("run `onnxtool convert --opset %d`, and set ir_version to %d", runtime.MaxOpset, runtime.MaxIR)
		}
		c.reportWith(&irVersionTooNew, place{}, remedy, "IR version %d is newer than ONNX Runtime %s takes (%d)", ir, runtime, runtime.MaxIR)
	case ir < needed:
		c.reportWith(&irVersionTooOld, place{}, remedy, "the IR version is %d, but what the model uses came with %d", ir, needed)
	}
	c.checkImports(place{}, m.Opsets())
	if len(m.Opsets()) == 0 && ir >= irOpsets && len(query.Nodes(m, needsImport)) == 0 { // or that node is reported
		c.report(&missingOpset, place{}, "the model imports no opset")
	}
	keys := map[string]int{}
	for _, p := range m.Metadata() {
		if keys[p.Key]++; keys[p.Key] == 2 {
			c.report(&duplicateMetadata, place{}, "the key %q occurs more than once in metadata_props", p.Key)
		}
	}
}

func (c *checker) checkImports(at place, opsets []graph.Opset) {
	versions, runtime := map[string]int{}, release.Measured()
	for _, o := range opsets {
		name := query.DomainName(o.Domain)
		if first, seen := versions[o.Domain]; seen && first != o.Version {
			c.report(&duplicateOpset, at, "%s is imported at versions %d and %d", name, first, o.Version)
		}
		versions[o.Domain] = o.Version
		switch newest := schema.Newest(o.Domain); {
		case newest == 0 || o.Version < 1 || !c.once("opset", o):
		case o.Domain == "" && o.Version > runtime.MaxOpset:
			c.reportWith(&opsetTooNew, at, fmt.Sprintf("run `onnxtool convert --opset %d`", runtime.MaxOpset),
				"opset %d is newer than ONNX Runtime %s takes (%d)", o.Version, runtime, runtime.MaxOpset)
		case o.Domain == "" && o.Version < oldestOpset:
			c.report(&opsetTooOld, at, "opset %d is older than ONNX Runtime supports (%d)", o.Version, oldestOpset)
		case o.Version > newest && o.Domain == schema.ML:
			c.reportWith(&opsetTooNew, at, "export at an older opset", "%s is imported at version %d; the newest is %d", name, o.Version, newest)
		}
	}
}

// checkImport reports, once for each model or function, a domain that a node uses without an import.
func (c *checker) checkImport(n *graph.Node) {
	if n.Opset() > 0 || n.Domain() == "" && c.model.IRVersion() < irOpsets {
		return
	}
	importer := "the model"
	if f := n.Graph().Function(); f != nil {
		importer = "function " + f.String()
	}
	rule := &missingOpset
	if !needsImport(n) {
		rule = &missingVendorOpset
	}
	if c.once("import", importer, n.Domain()) {
		c.report(rule, atNode(n), "%s does not import the domain %q", importer, query.DomainName(n.Domain()))
	}
}

// needsImport is false for the domains that ONNX Runtime imports by itself.
func needsImport(n *graph.Node) bool {
	return n.Domain() != schema.Microsoft && n.Domain() != schema.NCHWc && n.Domain() != schema.NHWC
}
