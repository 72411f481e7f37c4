package schema

import (
	"iter"

	"github.com/onnxtool/onnxtool/graph"
)

// The domains that have schemas, beside the default one.
const (
	ML        = "ai.onnx.ml"
	Preview   = "ai.onnx.preview"
	Training  = "ai.onnx.preview.training"
	Microsoft = "com.microsoft"
	NCHWc     = "com.microsoft.nchwc"
	// NHWC is where ONNX Runtime moves an operator whose channels it has put last.
	NHWC = "com.ms.internal.nhwc"
)

// The newest versions that the tables describe.
const (
	NewestOpset     = 28
	NewestIRVersion = 14
)

// Versions returns the versions of an operator, oldest first, or nil if it is
// unknown. An operator of the NHWC domain has those of the one that it mirrors.
func Versions(domain, op string) []*Op {
	switch domain {
	case "", "ai.onnx":
		return standardVersions(op)
	case Microsoft:
		return microsoftVersions(op)
	case ML:
		return mlVersions(op)
	case Preview:
		return previewVersions(op)
	case Training:
		return trainingVersions(op)
	case NCHWc:
		return nchwcVersions(op)
	case NHWC:
		if versions := standardVersions(op); versions != nil {
			return versions
		}
		if versions := microsoftVersions(op); versions != nil {
			return versions
		}
		return nhwcVersions(op)
	}
	return nil
}

// Lookup returns the newest version of an operator that is not above opset, or
// nil if there is none. The result may be deprecated.
func Lookup(domain, op string, opset int) *Op {
	versions := Versions(domain, op)
	for i := len(versions) - 1; i >= 0; i-- {
		if versions[i].Since <= opset {
			return versions[i]
		}
	}
	return nil
}

// Of returns the schema of a node, or nil if there is none. Like ONNX Runtime,
// it takes the newest opset for a domain that the model does not import.
func Of(n *graph.Node) *Op {
	opset := n.Opset()
	if opset <= 0 {
		opset = NewestOpset
	}
	return Lookup(n.Domain(), n.Op(), opset)
}

// All yields every version of every operator, sorted by domain, name and version.
func All() iter.Seq[*Op] {
	return func(yield func(*Op) bool) {
		for _, table := range [][]*Op{standard[:], ml[:], preview[:], training[:], microsoft[:], nchwc[:], nhwc[:]} {
			for _, op := range table {
				if !yield(op) {
					return
				}
			}
		}
	}
}

// Newest returns the newest opset of a domain, or 0 if the domain has no schemas.
func Newest(domain string) int {
	switch domain {
	case "", "ai.onnx", NHWC:
		return NewestOpset
	case ML:
		return 5
	case Preview, Training, Microsoft, NCHWc:
		return 1
	}
	return 0
}
