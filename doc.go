// Package onnxtool is the front page of a module that inspects and rewrites ONNX models, and predicts which
// nodes ONNX Runtime will put on an NPU or GPU. It exports nothing: start with package graph.
//
//   - [github.com/onnxtool/onnxtool/graph] opens, builds, edits and saves models.
//   - [github.com/onnxtool/onnxtool/attr] and [github.com/onnxtool/onnxtool/tensorvalue] read attributes and tensors.
//   - [github.com/onnxtool/onnxtool/schema] has the operators' signatures.
//   - [github.com/onnxtool/onnxtool/onnxpb] has ONNX's protobuf messages.
//   - [github.com/onnxtool/onnxtool/infer], [github.com/onnxtool/onnxtool/check] and
//     [github.com/onnxtool/onnxtool/diff] give shapes and cost, errors, and differences.
//   - [github.com/onnxtool/onnxtool/transform] simplifies, converts, cuts and joins models, and
//     [github.com/onnxtool/onnxtool/rewrite] builds nodes for any opset, and applies rules of your own.
//   - [github.com/onnxtool/onnxtool/epcompat] predicts placement, [github.com/onnxtool/onnxtool/fit] rewrites
//     what a target refuses, and [github.com/onnxtool/onnxtool/device] chooses a target.
//   - [github.com/onnxtool/onnxtool/live] asks the real ONNX Runtime.
//   - [github.com/onnxtool/onnxtool/quantize] quantizes a model, and [github.com/onnxtool/onnxtool/decoder] gives
//     a language model a fixed cache. Only these two need live.
//   - [github.com/onnxtool/onnxtool/report] writes results as text, Markdown and pictures.
//
// The command is cmd/onnxtool. docs/guides/converters.md has recipes for converters.
package onnxtool
