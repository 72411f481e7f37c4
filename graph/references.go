package graph

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/internal/base/sniff"
	"github.com/onnxtool/onnxtool/internal/base/wire"
	"github.com/onnxtool/onnxtool/onnxpb"
)

// maxLocation tells a file's name from an embedded part.
const maxLocation = 4096

// references is the set of locations that a file names.
type references map[string]bool

// readReferences returns the files that a model of any name and serialisation
// reads, and none for what is no model. It builds no graph, as it is put to whole folders.
func readReferences(path string) (references, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // nothing is there to be a model
	}
	file, err := openForReading(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	found, head := references{}, readHead(file)
	if formats := textFormats(path, head); len(formats) > 0 {
		text, err := io.ReadAll(io.LimitReader(file, maxMessageSize))
		found.addText(text, formats)
		return found, err
	}
	if sniff.IsBinaryModel(head) || strings.Contains(strings.ToLower(filepath.Base(path)), ".onnx") && !companionSuffix().MatchString(path) {
		found.add(wire.NewReader(file, info.Size()).Root(), inModel, 0)
	}
	return found, nil
}

// textFormats returns the text formats that a file may be a model in, which after a rename only its head tells.
func textFormats(path string, head []byte) []onnxpb.Format {
	if sniff.IsBinaryModel(head) {
		return nil
	}
	head = bytes.ReplaceAll(head, []byte{0}, nil) // UTF-16
	mentions := func(word string) bool { return bytes.Contains(head, []byte(word)) }
	switch format := onnxpb.FormatOf(path); {
	case format == onnxpb.JSON && slices.ContainsFunc([]string{`"graph"`, `"opset`, `"producer`, `"doc`}, mentions),
		format == onnxpb.Text, format == onnxpb.Syntax:
		return []onnxpb.Format{format}
	case mentions("ir_version"), mentions("irVersion"):
		return []onnxpb.Format{onnxpb.JSON, onnxpb.Text, onnxpb.Syntax}
	}
	return nil
}

func (r references) addText(text []byte, formats []onnxpb.Format) {
	for _, format := range formats {
		if message, err := onnxpb.Unmarshal(text, format); err == nil {
			data, _ := proto.Marshal(message) // what was parsed can be written
			r.add(wire.NewBytesReader(data).Root(), inModel, 0)
			return
		}
	}
}

// The messages on the way from a model to the name of a file.
const (
	inModel = iota + 1
	inTraining
	inFunction
	inGraph
	inNode
	inAttribute
	inSparse
	inTensor
	inEntry
)

// nested gives, for each such message and field, the message that the field holds, or 0.
var nested = [inEntry + 1][modelFunction + 1]uint8{
	inModel:     {modelGraph: inGraph, modelTraining: inTraining, modelFunction: inFunction},
	inTraining:  {trainingInitialization: inGraph, trainingAlgorithm: inGraph},
	inFunction:  {functionNode: inNode, functionDefault: inAttribute},
	inGraph:     {graphNode: inNode, graphInitializer: inTensor, graphSparse: inSparse},
	inNode:      {nodeAttribute: inAttribute},
	inAttribute: {attrTensor: inTensor, attrTensors: inTensor, attrGraph: inGraph, attrGraphs: inGraph, attrSparse: inSparse, attrSparses: inSparse},
	inSparse:    {sparseValues: inTensor, sparseIndices: inTensor},
	inTensor:    {tensorExternal: inEntry},
}

// add keeps what it has found when the rest of a file is damaged.
func (r references) add(c wire.Cursor, message uint8, depth int) {
	var value wire.Cursor
	var isLocation, hasValue bool
	for depth < 4*maxNesting && c.Next() {
		switch field := c.Number(); {
		case c.Tag&7 != wire.Bytes || field >= len(nested[message]):
		case nested[message][field] != 0:
			r.add(c.Message(), nested[message][field], depth+1)
		case c.Len() > maxLocation:
		case message == inEntry && field == entryKey:
			isLocation = string(c.Bytes()) == "location"
		case message == inAttribute && field == attrName:
			isLocation = string(c.Bytes()) == compiledAttribute
		case message == inEntry && field == entryValue, message == inAttribute && field == attrString:
			value, hasValue = c, true
		}
	}
	if isLocation && hasValue && !r[string(value.Bytes())] {
		location := string(value.Bytes())
		r[location] = true
		if weights := weightsBeside(location); weights != "" {
			r[weights] = true
		}
	}
}
