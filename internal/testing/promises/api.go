// Package promises guards the exported API of a module. A line may be added to
// its golden file, but after a release none may change or go.
package promises

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// API compares all that the public packages below dir export with a golden file.
// It needs only the standard library, so that it adds nothing to a module's requirements.
func API(t *testing.T, dir, golden string) {
	t.Helper()
	var lines []string
	for _, p := range load(t, dir) {
		qualify := func(other *types.Package) string {
			if isInternal(other.Path()) {
				t.Errorf("the API of %s names a type of %s", p.Name(), other.Path())
			}
			if other == p {
				return ""
			}
			return other.Name()
		}
		for _, name := range p.Scope().Names() {
			for _, line := range describe(p.Scope().Lookup(name), qualify) {
				lines = append(lines, p.Name()+": "+line)
			}
		}
	}
	slices.Sort(lines)
	modeltest.Golden(t, golden, strings.Join(lines, "\n")+"\n")
}

func isInternal(path string) bool {
	return strings.Contains(path, "/onnxtool/") && strings.Contains(path, "/internal/")
}

func load(t *testing.T, dir string) (public []*types.Package) {
	t.Helper()
	paths := slices.DeleteFunc(list(t, dir, `-f={{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./..."), isInternal)
	for _, line := range list(t, dir, append([]string{"-export", "-f={{.ImportPath}}\t{{.Export}}\t{{.Dir}}"}, paths...)...) {
		fields := strings.Split(line, "\t")
		path, file := fields[0], fields[1]
		_, _ = os.ReadDir(fields[2]) // so that go test does not reuse its result after an edit
		p, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(file) }).Import(path)
		if err != nil {
			t.Fatal(err)
		}
		public = append(public, p)
	}
	return public
}

// list returns the lines that `go list` writes.
func list(t *testing.T, dir string, args ...string) []string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	command.Dir, command.Stderr = dir, t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
}

func describe(object types.Object, qualify types.Qualifier) []string {
	if !object.Exported() {
		return nil
	}
	if constant, ok := object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s = %s", types.ObjectString(object, qualify), constant.Val())}
	}
	if function, ok := object.(*types.Func); ok {
		return []string{signature(function, qualify)}
	}
	named, isType := types.Unalias(object.Type()).(*types.Named)
	if _, ok := object.(*types.TypeName); !ok || !isType {
		return []string{types.ObjectString(object, qualify)}
	}
	var lines []string
	if fields, ok := named.Underlying().(*types.Struct); ok {
		lines = append(lines, "type "+object.Name()+" struct")
		for field := range fields.Fields() {
			if field.Exported() {
				kind := map[bool]string{false: "field", true: "embedded field"}[field.Embedded()]
				lines = append(lines, fmt.Sprintf("%s %s.%s %s", kind, object.Name(), field.Name(), types.TypeString(field.Type(), qualify)))
			}
		}
	} else {
		lines = append(lines, types.ObjectString(object, qualify))
	}
	for method := range named.Methods() {
		if method.Exported() {
			lines = append(lines, signature(method, qualify))
		}
	}
	return lines
}

// signature leaves out the names of parameters and results, which no caller depends on.
func signature(f *types.Func, qualify types.Qualifier) string {
	s, name := f.Signature(), f.Name()
	if s.Recv() != nil {
		name = "(" + types.TypeString(s.Recv().Type(), qualify) + ")." + name
	}
	for p := range s.TypeParams().TypeParams() {
		name += "[" + p.String() + " " + types.TypeString(p.Constraint(), qualify) + "]"
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var list []*types.Var
		for v := range tuple.Variables() {
			list = append(list, types.NewParam(token.NoPos, nil, "", v.Type()))
		}
		return types.NewTuple(list...)
	}
	bare := types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
	return "func " + name + strings.TrimPrefix(types.TypeString(bare, qualify), "func")
}
