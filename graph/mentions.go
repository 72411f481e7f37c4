package graph

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/wire"
)

// A namePath leads through nested messages to a string that names a value.
type namePath []int

var (
	annotationPaths = []namePath{{graphAnnotation, annotationTensor}, {graphAnnotation, annotationParameter, entryValue}}
	shardingPath    = namePath{nodeDevice, deviceSharding, shardingTensor}
	bindingKeyPaths = []namePath{{trainingInitializationBinding, entryKey}, {trainingUpdateBinding, entryKey}}
	// bindingValuePaths are in the order of trainingInfo.graphs.
	bindingValuePaths = []namePath{{trainingInitializationBinding, entryValue}, {trainingUpdateBinding, entryValue}}
)

func (p namePath) each(kept wire.Fields, visit func(name []byte)) {
	for content := range kept.Messages(p[0]) {
		if len(p) == 1 {
			visit(content)
		} else {
			p[1:].each(content, visit)
		}
	}
}

func (p namePath) rename(kept wire.Fields, from, to string) wire.Fields {
	contents := slices.Collect(kept.Messages(p[0]))
	if len(contents) == 0 {
		return kept
	}
	for i, content := range contents {
		if len(p) > 1 {
			contents[i] = p[1:].rename(content, from, to)
		} else if string(content) == from {
			contents[i] = wire.Fields(to)
		}
	}
	return kept.WithMessages(p[0], contents...)
}

// renameMentions follows a rename into quantisation annotations and training bindings.
func (v *Value) renameMentions(to string) {
	for g := range v.graph.Graphs() {
		for _, path := range annotationPaths {
			if g.function == nil {
				g.kept = path.rename(g.kept, v.name, to)
			}
		}
	}
	for _, info := range v.graph.model.training {
		for i, g := range info.graphs {
			if v.graph == g || v.graph == v.graph.model.graph {
				info.kept = bindingKeyPaths[i].rename(info.kept, v.name, to)
				info.kept = bindingValuePaths[i].rename(info.kept, v.name, to)
			}
		}
	}
}
