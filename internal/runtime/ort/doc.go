// Package ort drives the real ONNX Runtime, any version from 1.24, without a C
// compiler.
//
// The library is never loaded into the calling process. [Start] runs the
// current executable again as a worker, which package native takes over before
// main begins. A provider that crashes or hangs therefore costs one request,
// and the next request starts a new worker.
//
// With the build tag noort, and on platforms that ONNX Runtime is not released
// for, the package compiles and [Start] returns [ErrNotFound].
package ort
