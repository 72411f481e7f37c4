// Package promises guards the exported API. A line may be added to its golden
// file, but after a release none may change or go.
package promises

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/onnxtool/onnxtool/internal/modeltest"
	"github.com/onnxtool/onnxtool/internal/testenv"
)

func TestExportedAPI(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: testenv.Root(t)}, publicPackages...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("loading the packages:", err)
	}
	var lines []string
	for _, p := range loaded {
		qualify := func(other *types.Package) string {
			if strings.Contains(other.Path(), "onnxtool/internal/") {
				t.Errorf("the API of %s names a type of %s", p.Name, other.Path())
			}
			if other == p.Types {
				return ""
			}
			return other.Name()
		}
		for _, name := range p.Types.Scope().Names() {
			for _, line := range describe(p.Types.Scope().Lookup(name), qualify) {
				lines = append(lines, p.Name+": "+line)
			}
		}
	}
	slices.Sort(lines)
	modeltest.Golden(t, "testdata/api.txt", strings.Join(lines, "\n")+"\n")
}

var publicPackages = strings.Fields(`./attr ./check ./device ./diff ./epcompat ./fit ./graph ./infer ./live ./onnxpb ./rewrite ./tensorvalue ./transform`)

func describe(object types.Object, qualify types.Qualifier) []string {
	if !object.Exported() {
		return nil
	}
	if constant, ok := object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s = %s", types.ObjectString(object, qualify), constant.Val())}
	}
	named, isType := object.Type().(*types.Named)
	if _, ok := object.(*types.TypeName); !ok || !isType {
		return []string{types.ObjectString(object, qualify)}
	}
	var lines []string
	if fields, ok := named.Underlying().(*types.Struct); ok {
		lines = append(lines, "type "+object.Name()+" struct")
		for field := range fields.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", object.Name(), field.Name(), types.TypeString(field.Type(), qualify)))
			}
		}
	} else {
		lines = append(lines, types.ObjectString(object, qualify))
	}
	for method := range named.Methods() {
		if method.Exported() {
			lines = append(lines, types.ObjectString(method, qualify))
		}
	}
	return lines
}
