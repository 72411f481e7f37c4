// Package onnxpb holds ONNX's protobuf messages, through IR version 14, and
// reads and writes a model in each of its four serialisations.
//
// It knows no operator, and it keeps all weights in memory. To walk or edit a
// model, or to open a large one, use package graph.
//
// The messages are registered under the protobuf package "onnxtool.onnx", so a
// program can also link another generated copy of the schema. The two are the
// same on the wire.
package onnxpb

//go:generate go -C ../tools run ./genpb -o ../onnxpb/onnx.pb.go
