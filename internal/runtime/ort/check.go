package ort

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/onnxpb"
)

// simplestModels are such that any provider takes one of them. Many NPUs take only the quantized one.
var simplestModels = [...]string{
	`check (float[1,3,8,8] x) => (float[1,3,8,8] y) { y = Relu(x) }`,
	`check (uint8[1,3,8,8] x) => (uint8[1,3,8,8] y) <float scale = {0.5}, uint8 zero = {128}> {
		real = DequantizeLinear(x, scale, zero)
		positive = Relu(real)
		y = QuantizeLinear(positive, scale, zero)
	}`,
}

// Check returns [ErrUnavailable] unless a provider starts and takes a model
// that any provider would. That tells a missing device, which may show as a
// load failure or as a silent fallback to the CPU, from the fault of a model.
func (r *Runtime) Check(ctx context.Context, p Provider) error {
	key := fmt.Sprint(p)
	if _, passed := r.checked.Load(key); passed {
		return nil
	}
	err := r.check(ctx, p)
	if err == nil {
		r.checked.Store(key, nil)
	}
	return err
}

func (r *Runtime) check(ctx context.Context, p Provider) error {
	name := ShortName(p.Name)
	for _, text := range simplestModels {
		loaded, err := r.placeText(ctx, text, p)
		if _, refused := errors.AsType[*Error](err); refused || errors.Is(err, ErrCrashed) {
			return fmt.Errorf("%w: %s does not start: %s", ErrUnavailable, name, err.Error())
		}
		// XNNPACK takes a Relu only as part of another node.
		if err != nil || name == "xnnpack" || slices.ContainsFunc(loaded, func(g Group) bool { return g.Provider == name }) {
			return err
		}
	}
	return fmt.Errorf("%w: %s takes not even a Relu, so its device probably did not open", ErrUnavailable, name)
}

func (r *Runtime) placeText(ctx context.Context, text string, p Provider) ([]Group, error) {
	model, err := modelOf(text)
	if err != nil {
		return nil, err
	}
	loaded, err := r.Place(ctx, model, Options{Providers: []Provider{p}, Threads: 1, SkipCompile: true})
	return loaded.Assignment, err
}

// modelOf returns the model that has one graph, given in ONNX text.
func modelOf(graph string) (Model, error) {
	message, err := onnxpb.Unmarshal([]byte(`<ir_version: 8, opset_import: ["": 17]> `+graph), onnxpb.Syntax)
	if err != nil {
		return Model{}, err
	}
	bytes, err := proto.Marshal(message)
	return Model{Bytes: bytes}, err
}
