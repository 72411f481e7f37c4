package cli

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/tools/go/packages"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// A line may be added to these golden files, but after a release none may change or go.

func TestFlagsArePromised(t *testing.T) {
	var lines []string
	for _, command := range newRoot(&app{}, commands()).Commands() {
		if command.Example == "" {
			t.Errorf("%s has no example", command.Name())
		}
		lines = append(lines, command.Use)
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			line := command.Name() + " --" + flag.Name
			if flag.Shorthand != "" {
				line += " -" + flag.Shorthand
			}
			if flag.NoOptDefVal == "" {
				line += " VALUE"
			}
			lines = append(lines, line)
		})
	}
	modeltest.Golden(t, "testdata/flags.txt", strings.Join(lines, "\n")+"\n")
}

// The fields come from the type of each document that reaches writeJSON, so that
// none is missed for being rare. A document belongs to the command whose file writes it.
func TestJSONFieldsArePromised(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, ".")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("loading the package:", err)
	}
	cli, fields := loaded[0], map[string]bool{}
	for i, file := range cli.Syntax {
		command, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(cli.CompiledGoFiles[i]), ".go"), "_")
		for node := range ast.Preorder(file) {
			if branch, ok := node.(*ast.IfStmt); ok && types.ExprString(branch.Cond) == "a.json()" && command != "app" {
				t.Errorf("%s: call writeJSON in every format, or --save-json and the Python module get nothing", cli.Fset.Position(branch.Pos()))
			}
			if call, ok := node.(*ast.CallExpr); ok && strings.HasSuffix(types.ExprString(call.Fun), ".writeJSON") {
				for _, arg := range call.Args {
					part := cli.TypesInfo.TypeOf(arg)
					if types.IsInterface(part) {
						t.Errorf("%s writes a document of no fixed type", command)
					}
					collectFields(fields, command+" ", part)
				}
			}
		}
	}
	modeltest.Golden(t, "testdata/fields.txt", strings.Join(slices.Sorted(maps.Keys(fields)), "\n")+"\n")
}

// collectFields adds a line for each leaf below path, with its kind of JSON value.
func collectFields(fields map[string]bool, path string, typ types.Type) {
	if marshal, _, _ := types.LookupFieldOrMethod(typ, true, nil, "MarshalJSON"); marshal != nil && !strings.Contains(typ.String(), ".perTarget[") {
		form, _, _ := types.LookupFieldOrMethod(typ, true, marshal.Pkg(), "document")
		if form == nil {
			fields[path+" custom"] = true
			return
		}
		for part := range form.(*types.Func).Signature().Results().Variables() {
			collectFields(fields, path, part.Type())
		}
		return
	}
	switch typ := typ.Underlying().(type) {
	case *types.Pointer:
		collectFields(fields, path, typ.Elem())
	case *types.Slice:
		collectFields(fields, path+"[]", typ.Elem())
	case *types.Map:
		collectFields(fields, path+"{}", typ.Elem())
	case *types.Struct:
		for i := range typ.NumFields() {
			field := typ.Field(i)
			switch name, _, _ := strings.Cut(reflect.StructTag(typ.Tag(i)).Get("json"), ","); {
			case name == "" && field.Embedded():
				collectFields(fields, path, field.Type())
			case name != "-" && field.Exported():
				collectFields(fields, path+"."+cmp.Or(name, field.Name()), field.Type())
			}
		}
	case *types.Basic:
		kind := typ.Name()
		if typ.Info()&types.IsNumeric != 0 {
			kind = "number"
		}
		fields[path+" "+kind] = true
	default:
		fields[path+" any"] = true
	}
}
