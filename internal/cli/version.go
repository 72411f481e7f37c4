package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// release is set by the linker in a release archive.
var release string

func toolVersion() string {
	installed := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		installed = info.Main.Version
	}
	return cmp.Or(release, installed, "(devel)")
}

type versionDocument struct {
	header
	Version   string           `json:"version"`
	Go        string           `json:"go"`
	Platform  string           `json:"platform"`
	IRVersion int              `json:"ir_version"`
	Opset     int              `json:"opset"`
	Targets   []epcompat.Basis `json:"targets"`
}

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Name this build, and the versions of ONNX, ONNX Runtime and providers that it knows",
		Example: "  onnxtool version",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.version() },
	}
}

func (a *app) version() error {
	d := versionDocument{
		header: newHeader(""), Version: toolVersion(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		IRVersion: graph.MinIRVersion(schema.NewestOpset), Opset: schema.NewestOpset,
	}
	table := &console.Table{Indent: 2}
	for _, provider := range epcompat.Catalog() {
		description, err := epcompat.Describe(epcompat.Target{EP: provider.Name})
		if err != nil {
			return err
		}
		d.Targets = append(d.Targets, epcompat.Basis{Target: description.Target, Evidence: description.Evidence})
		table.Row(provider.Name, description.Target.Versions())
	}
	if err := a.writeJSON(d); err != nil || a.json() {
		return err
	}
	a.out.Printf("onnxtool %s (%s, %s)\nONNX up to IR %d and opset %d\n\nNewest profiles\n", d.Version, d.Go, d.Platform, d.IRVersion, d.Opset)
	a.out.Table(table)
	return nil
}
