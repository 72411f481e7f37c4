//go:build noort || !((linux || darwin || windows) && (amd64 || arm64))

package native

// Supported says whether this build can load native libraries.
const Supported = false
