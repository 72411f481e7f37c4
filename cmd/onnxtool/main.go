// Command onnxtool inspects and rewrites ONNX models, and predicts where ONNX
// Runtime will place their nodes.
package main

import (
	"os"

	"github.com/onnxtool/onnxtool/internal/cli"
)

func main() { os.Exit(cli.Main()) }
