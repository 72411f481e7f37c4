// Package native is the worker: the process that has ONNX Runtime loaded, and
// the messages that it exchanges with package ort.
//
// Its init function takes over whatever program imports it. Go initialises the
// packages whose imports are ready in order of their paths, so each import here
// lets more of that program run in the worker first. Hence it imports none of
// this module, and little else; a test holds the list.
package native
