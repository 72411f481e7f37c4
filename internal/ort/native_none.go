//go:build noort || !((linux || darwin || windows) && (amd64 || arm64))

package ort

const supported = false
