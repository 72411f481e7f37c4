// Genpb writes onnxpb's messages from the schema in the onnx Python package.
// It needs no protoc. Run it with "go generate ./onnxpb".
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/bufbuild/protocompile"
	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

const (
	onnxVersion = "1.23.2"
	goPackage   = "github.com/onnxtool/onnxtool/onnxpb"

	// The protobuf registry is global and panics on a repeated file or message
	// name, so both differ from those that other programs' onnx packages register.
	protoFile    = "onnxtool/onnx-ml.proto"
	protoPackage = "onnxtool.onnx"
)

func main() {
	python := flag.String("python", "python3", "an interpreter that has onnx "+onnxVersion)
	out := flag.String("o", "onnx.pb.go", "the file to write")
	flag.Parse()
	if err := run(*python, *out); err != nil {
		log.Fatal(err)
	}
}

func run(python, out string) error {
	source, err := readSchema(python)
	if err != nil {
		return err
	}
	file, err := compile(source)
	if err != nil {
		return err
	}
	code, err := generate(file)
	if err != nil {
		return err
	}
	return os.WriteFile(out, []byte(code), 0o644)
}

// readSchema returns the text of onnx-ml.proto in the pinned onnx package.
func readSchema(python string) (string, error) {
	const locate = "import onnx; print(onnx.__version__); print(onnx.__path__[0])"
	out, err := exec.Command(python, "-c", locate).Output()
	if err != nil {
		return "", fmt.Errorf("%s cannot import onnx (%w); run: pip install onnx==%s", python, err, onnxVersion)
	}
	version, dir, _ := strings.Cut(string(out), "\n")
	if version = strings.TrimSpace(version); version != onnxVersion {
		return "", fmt.Errorf("%s has onnx %s; run: pip install onnx==%s", python, version, onnxVersion)
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(dir), "onnx-ml.proto"))
	return string(source), err
}

// compile returns the schema's descriptor under our own names, without comments.
func compile(source string) (*descriptorpb.FileDescriptorProto, error) {
	const statement = "\npackage onnx;"
	if !strings.Contains(source, statement) {
		return nil, errors.New("the schema has no package statement to rename")
	}
	source = strings.Replace(source, statement, "\npackage "+protoPackage+";", 1)
	compiler := protocompile.Compiler{
		Resolver: &protocompile.SourceResolver{
			Accessor: protocompile.SourceAccessorFromMap(map[string]string{protoFile: source}),
		},
		SourceInfoMode: protocompile.SourceInfoNone,
	}
	files, err := compiler.Compile(context.Background(), protoFile)
	if err != nil {
		return nil, err
	}
	file := protodesc.ToFileDescriptorProto(files[0])
	file.Options = &descriptorpb.FileOptions{GoPackage: proto.String(goPackage)}
	return file, nil
}

// generate runs protoc-gen-go in this process.
func generate(file *descriptorpb.FileDescriptorProto) (string, error) {
	plugin, err := protogen.Options{}.New(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{protoFile},
		ProtoFile:      []*descriptorpb.FileDescriptorProto{file},
	})
	if err != nil {
		return "", err
	}
	code, err := gengo.GenerateFile(plugin, plugin.Files[0]).Content()
	return string(code), err
}
