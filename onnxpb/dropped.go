package onnxpb

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Dropped lists, in order, what m has that Marshal leaves out in format f,
// such as "NodeProto.doc_string" or "unknown fields". It is empty for Binary.
func Dropped(m *ModelProto, f Format) []string {
	if f == Binary {
		return nil
	}
	found := make(map[string]bool)
	var walk func(protoreflect.Message)
	walk = func(m protoreflect.Message) {
		if len(m.GetUnknown()) > 0 {
			found["unknown fields"] = true
		}
		eachValue(m, func(field protoreflect.FieldDescriptor, v protoreflect.Value) {
			switch {
			case f == Syntax && !inSyntax(field):
				if field.Message() != nil || v.String() != "" {
					found[string(field.Parent().Name()+"."+field.Name())] = true
				}
			case field.Message() != nil:
				walk(v.Message())
			}
		})
	}
	walk(m.ProtoReflect())
	return slices.Sorted(maps.Keys(found))
}

// inSyntax reports whether ONNX's text syntax has a place for field.
func inSyntax(field protoreflect.FieldDescriptor) bool {
	switch owner := field.Parent().Name(); field.Name() {
	case "doc_string":
		return owner == "ModelProto" || owner == "FunctionProto"
	case "metadata_props":
		return owner == "ModelProto"
	case "denotation", "segment", "training_info", "quantization_annotation", "configuration", "device_configurations":
		return false
	default:
		return true
	}
}
