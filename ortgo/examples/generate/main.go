// Generate writes text from a folder that `onnxtool decoder` wrote.
//
//	go run ./examples/generate out smollm2/tokenizer.json "The capital of France is"
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"slices"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/onnxtool/onnxtool/decoder"
	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/ortgo"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func main() {
	most := flag.Int("tokens", 64, "the most to generate")
	if flag.Parse(); flag.NArg() != 3 {
		log.Fatal("usage: generate [-tokens N] FOLDER TOKENIZER.json PROMPT")
	}
	words := readTokenizer(flag.Arg(1))
	h, prompt := newHost(flag.Arg(0)), words.encode(flag.Arg(2))
	if len(prompt) == 0 || int64(len(prompt)) > h.Context {
		log.Fatalf("the prompt must have from 1 to %d tokens, not %d", h.Context, len(prompt))
	}
	var token int64
	for chunk := range slices.Chunk(prompt, int(h.Prefill.Tokens)) {
		token = h.call(h.Prefill, chunk)
	}
	for count := 1; count <= *most && !slices.Contains(h.EndTokens, token); count++ {
		if fmt.Print(words.decode(token)); count == *most || h.position == h.Context {
			break
		}
		token = h.call(h.Decode, []int64{token})
	}
	fmt.Println()
}

// A host keeps the caches of one sequence, and runs the graphs of a call one after the other.
type host struct {
	*decoder.Manifest
	graphs   map[string]loaded
	caches   map[string]*ort.CustomDataTensor
	tokens   tensorvalue.Type
	position int64
}

type loaded struct {
	*ort.DynamicAdvancedSession
	inputs, outputs []ort.InputOutputInfo
}

func newHost(folder string) *host {
	h := &host{Manifest: must(decoder.ReadManifest(folder)), graphs: map[string]loaded{}, caches: map[string]*ort.CustomDataTensor{}}
	if len(h.Inputs) > 0 {
		log.Fatal("this example takes a model without an encoder")
	}
	runtime := must(ortgo.Open(context.Background(), live.Config{}))
	for _, file := range h.Files() {
		path := filepath.Join(folder, file)
		inputs, outputs, err := ortgo.InputsAndOutputs(path)
		check(err)
		options := must(ort.NewSessionOptions())
		must(runtime.Configure(options, path, device.Request{})) // the best device that takes this graph
		h.graphs[file] = loaded{must(ort.NewDynamicAdvancedSession(path, names(inputs), names(outputs), options)), inputs, outputs}
		check(options.Destroy())
		if i := slices.Index(names(inputs), "input_ids"); i >= 0 {
			h.tokens = tensorvalue.Type(inputs[i].DataType)
		}
	}
	for _, c := range h.Caches {
		h.caches[c.Input] = zeros(must(tensorvalue.ParseType(c.Type)), c.Shape)
	}
	return h
}

// call appends up to stage.Tokens tokens, and returns the likeliest next one.
func (h *host) call(stage decoder.Stage, tokens []int64) int64 {
	length, padded := int64(len(tokens)), make([]int64, stage.Tokens)
	copy(padded, tokens)
	values := map[string]ort.Value{
		"input_ids": must(ortgo.ToORT(must(must(tensorvalue.New([]int64{1, stage.Tokens}, padded)).Convert(h.tokens)))),
		"position":  must(ortgo.ToORT(tensorvalue.Vector(int32(h.position)))),
		"length":    must(ortgo.ToORT(tensorvalue.Vector(int32(length)))),
	}
	for _, file := range stage.Files {
		var inputs, outputs []ort.Value
		for _, x := range h.graphs[file].inputs {
			if cache, is := h.caches[x.Name]; is {
				inputs = append(inputs, cache)
			} else {
				inputs = append(inputs, values[x.Name])
			}
		}
		for _, y := range h.graphs[file].outputs {
			values[y.Name] = zeros(tensorvalue.Type(y.DataType), y.Dimensions)
			outputs = append(outputs, values[y.Name])
		}
		check(h.graphs[file].Run(inputs, outputs))
	}
	for _, c := range h.Caches {
		c.Store(h.caches[c.Input].GetData(), h.position, must(ortgo.FromORT(values[c.Output])).Bytes(), length)
	}
	h.position += length
	logits := must(must(ortgo.FromORT(values["logits"])).Float64s())
	for _, v := range values {
		check(v.Destroy())
	}
	return int64(slices.Index(logits, slices.Max(logits)))
}

func zeros(elem tensorvalue.Type, shape []int64) *ort.CustomDataTensor {
	return must(ort.NewCustomDataTensor(shape, must(tensorvalue.Zeros(elem, shape)).Bytes(), ort.TensorElementDataType(elem)))
}

func names(values []ort.InputOutputInfo) (list []string) {
	for _, v := range values {
		list = append(list, v.Name)
	}
	return list
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
