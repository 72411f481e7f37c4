package decoder

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/live"
)

// The files that onnxruntime-genai needs beside a pair.
const (
	genAIFile   = "genai_config.json"
	genAIBefore = "genai.before.onnx"
	genAIAfter  = "genai.after.onnx"
)

// GenAIOptions adjust SaveGenAI.
type GenAIOptions struct {
	// Target, if it is QNN, runs the layers. Otherwise all runs on the CPU.
	Target *epcompat.Target
	// Tokenizer, unless it is empty, is a folder whose tokenizer's files are copied.
	Tokenizer string
	DryRun    bool
}

// HasGenAI reports whether SaveGenAI has written into a folder.
func HasGenAI(folder string) bool {
	data, _ := os.ReadFile(filepath.Join(folder, genAIFile)) // none holds nothing
	return bytes.Contains(data, []byte(genAIBefore))
}

// SaveGenAI adds to the folder of a saved pair what lets onnxruntime-genai drive it, and returns the files' paths: a
// genai_config.json, and two small graphs for the CPU that do the host's work. A pair that does not suit gives ErrOption.
func (p *Pair) SaveGenAI(folder string, o GenAIOptions) (paths []string, err error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	g, err := newGenAI(p)
	if _, missing := os.Stat(filepath.Join(folder, genAIFile)); err == nil && missing == nil && !HasGenAI(folder) {
		err = fmt.Errorf("%s has a %s of another model; name another folder", folder, genAIFile)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: for onnxruntime-genai, %w", ErrOption, err)
	}
	before, after, err := g.adapters()
	if err != nil {
		return nil, err
	}
	qnn, err := qnnOptions(o.Target)
	if err != nil {
		return nil, err
	}
	config, err := json.MarshalIndent(g.config(before, after, qnn), "", "  ")
	if err != nil || o.DryRun {
		return nil, err
	}
	paths = []string{filepath.Join(folder, genAIBefore), filepath.Join(folder, genAIAfter)}
	if _, err := graph.SaveAll([]graph.Output{{Model: before, Path: paths[0]}, {Model: after, Path: paths[1]}}, graph.SaveOptions{}); err != nil {
		return nil, err
	}
	copied, err := copyTokenizer(o.Tokenizer, folder)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(folder, genAIFile)
	return append(append(paths, copied...), path), atomicfile.WriteBytes(path, append(config, '\n'))
}

func copyTokenizer(from, to string) (paths []string, err error) {
	for _, name := range []string{"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "tokenizer.model", "chat_template.jinja"} {
		data, err := os.ReadFile(filepath.Join(from, name))
		if from == "" || errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			err = atomicfile.WriteBytes(filepath.Join(to, name), data)
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, filepath.Join(to, name))
	}
	return paths, nil
}

// A genAI is a pair whose caches are those that onnxruntime-genai keeps: keys and values of one shape, for each of some layers.
type genAI struct {
	*Pair
	layers    int
	templates []string // of the caches' names, with %d for the layer
}

func newGenAI(p *Pair) (*genAI, error) {
	g, first := &genAI{Pair: p, layers: len(p.Caches) / 2}, p.Caches[0]
	for _, c := range p.Caches {
		if c.Type != first.Type || !slices.Equal(c.Shape, first.Shape) || len(c.Shape) != 4 || c.Axis != 2 || c.Shape[0] != 1 {
			return nil, errors.New("all caches must have one type, and one shape [1, heads, slots, size]")
		} else if numbers := digits.FindAllString(c.Input, 2); slices.Equal(numbers, []string{"0"}) && !strings.Contains(c.Input, "%") {
			g.templates = append(g.templates, strings.Replace(c.Input, "0", "%d", 1))
		}
	}
	switch {
	case len(p.Inputs) > 0:
		return nil, errors.New("a model must take only tokens, and so have no encoder")
	case len(p.EndTokens) == 0:
		return nil, errors.New("the token that ends a text must be known; put generation_config.json beside the model")
	case p.Prefill.Tokens == 1:
		return nil, errors.New("prefill must take more than one token")
	case len(g.templates) != 2 || slices.ContainsFunc(p.Caches, func(c Cache) bool { return g.grownName(c.Input) == "" }) || len(p.Caches)%2 != 0:
		return nil, errors.New("the caches must be numbered by layer from 0, as past_key_values.0.key and past_key_values.0.value are; rename them with `onnxtool edit --rename`")
	}
	return g, nil
}

var digits = regexp.MustCompile(`[0-9]+`)

var grownTemplates = [2]string{"genai.%d.key", "genai.%d.value"}

// grownName returns that of the output which is the whole of a cache, or "".
func (g *genAI) grownName(input string) string {
	for layer := range g.layers {
		for i, template := range g.templates {
			if fmt.Sprintf(template, layer) == input {
				return fmt.Sprintf(grownTemplates[i], layer)
			}
		}
	}
	return ""
}

// qnnOptions is nil for any other target. Unless a chip is named, the provider finds that of the machine.
func qnnOptions(target *epcompat.Target) (map[string]string, error) {
	if target == nil || target.EP != "qnn" {
		return nil, nil
	}
	providers, err := live.Installation{}.Providers(*target)
	if err != nil {
		return nil, err
	}
	options := map[string]string{"backend_type": cmp.Or(providers[0].Options["backend_type"], "htp")}
	if chip := providers[0].Options["soc_model"]; target.SoC != "" && chip != "" {
		options["soc_model"] = chip
	}
	maps.Copy(options, target.Options)
	return options, nil
}

type object = map[string]any

func (g *genAI) config(before, after *graph.Model, qnn map[string]string) object {
	var pipeline []object
	add := func(file string, m *graph.Model, onCPU bool) {
		prefills, decodes := slices.Contains(g.Prefill.Files, file), slices.Contains(g.Decode.Files, file)
		stage := object{
			"filename": file, "inputs": query.Names(query.RequiredInputs(m)), "outputs": query.Names(m.Graph().Outputs()),
			"run_on_prompt": prefills || !decodes, "run_on_token_gen": decodes || !prefills,
		}
		if !onCPU && qnn != nil {
			stage["session_options"] = object{"provider_options": []object{{"qnn": qnn}}}
		}
		pipeline = append(pipeline, object{strings.TrimSuffix(file, ".onnx"): stage})
	}
	add(genAIBefore, before, true)
	for _, stage := range g.stages() {
		for i, file := range stage.Files {
			if stage == &g.Decode || !slices.Contains(g.Decode.Files, file) {
				add(file, g.Models[file], i == 0 && g.Parts.Embedding || i == len(stage.Files)-1 && g.Parts.Head)
			}
		}
	}
	add(genAIAfter, after, true)
	return object{
		"model": object{
			"type": "decoder-pipeline", "context_length": g.Context, "vocab_size": g.Vocabulary + 1, "pad_token_id": g.Vocabulary, "eos_token_id": g.EndTokens,
			"decoder": object{
				"num_hidden_layers": g.layers + 1, "num_key_value_heads": g.Caches[0].Shape[1], "head_size": g.Caches[0].Shape[3],
				"sliding_window": object{"window_size": g.Prefill.Tokens, "alignment": "left", "slide_key_value_cache": false},
				"inputs":         object{"input_ids": genAITokens, "past_key_names": g.templates[0], "past_value_names": g.templates[1]},
				"outputs":        object{"logits": genAILogits, "present_key_names": grownTemplates[0], "present_value_names": grownTemplates[1]},
				"pipeline":       pipeline,
			},
		},
		"search": object{"max_length": g.Context, "past_present_share_buffer": true},
	}
}
