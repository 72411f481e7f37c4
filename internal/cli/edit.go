package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/transform"
)

// An editing is one run of the edit command.
type editing struct {
	output outputFlags
	verify verifyFlags
	types  typeFlags
	added  []string   // the inputs and outputs, whose types may be stated
	steps  []editStep // in the order of the command line

	// Sizes are set together, at the place of the first flag for them.
	shapes  shapeFlags
	dynamic []transform.DynamicAxis

	changes bool // some step changes the model
	exports []weightExport
	stuck   []transform.Remark
	limits  []transform.Remark
}

// An editStep changes the model, and says what it did.
type editStep func(m *graph.Model) (done string, err error)

type weightExport struct {
	path  string
	array npy.Array
}

func editCommand(a *app) *cobra.Command {
	e := &editing{types: typeFlags{}}
	command := &cobra.Command{
		Use:   "edit MODEL -o OUT",
		Short: "Change shapes, inputs, outputs, names, metadata or weights",
		Long:  "Change shapes, inputs, outputs, names, metadata or weights. The edits are made in the order given, and most may be repeated.",
		Example: `  onnxtool edit model.onnx -o static.onnx --dim batch=1
  onnxtool edit model.onnx -o batched.onnx --dynamic batch
  onnxtool edit model.onnx -o model.onnx --rename input.1=image --add-output features
  onnxtool edit model.onnx --export-weight fc.weight=fc.npy
  onnxtool edit model.onnx -o report.onnx --strip-weights`,
		Args: models(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := e.types.checkUsed(e.added, "named by --add-input or --add-output"); err != nil {
				return err
			} else if len(e.steps) == 0 {
				return usagef("say what to change; `onnxtool edit --help` lists the edits")
			} else if err := e.output.check(); err != nil && (e.changes || e.output.path != "") {
				return err
			} else if e.verify.enabled && !e.changes {
				return usagef("--verify has nothing to compare, as no edit changes the model")
			}
			return a.eachModel(args, e.run)
		},
	}
	e.output.register(command)
	e.registerShapeEdits(command.Flags())
	e.registerInterfaceEdits(command.Flags())
	e.types.register(command)
	e.registerNoteEdits(command.Flags())
	e.registerWeightEdits(command.Flags())
	e.verify.register(command)
	return command
}

// edited is the JSON document of edit. It has no product if weights were only exported.
type edited struct {
	header
	*product
	Edits  []string           `json:"edits"`
	Stuck  []transform.Remark `json:"stuck"`
	Limits []transform.Remark `json:"limits"`
}

func (e *editing) run(a *app, path string, m *graph.Model) error {
	before, doc := m.Clone(), edited{header: newHeader(path)}
	for _, step := range e.steps {
		done, err := step(m)
		if err != nil {
			return surgeryFailure(err)
		}
		doc.Edits = append(doc.Edits, done)
	}
	doc.Stuck, doc.Limits = document.List(e.stuck), document.List(e.limits)
	var err error
	if e.changes || e.output.path != "" {
		if doc.product, err = e.save(a, before, m); err != nil {
			return err
		}
	}
	for _, export := range e.exports {
		if e.output.dryRun {
			break
		} else if err := npy.WriteFile(export.path, []npy.Array{export.array}); err != nil {
			return err
		}
	}
	if err = a.writeJSON(doc); err == nil && !a.json() {
		a.printEdited(doc)
	}
	if err == nil && len(e.stuck) > 0 {
		return errNo
	}
	return err
}

func (e *editing) save(a *app, before, m *graph.Model) (*product, error) {
	if err := staysValid(m, before); err != nil {
		return nil, err
	}
	verified, err := a.verify(&e.verify, func() (live.Change, error) { return live.Edited(before, m) })
	if err != nil {
		return nil, err
	}
	saved, err := a.save(m, e.output, graph.SaveOptions{})
	p := newProduct(m, saved)
	p.Verified = verified
	return &p, err
}

func (a *app) printEdited(doc edited) {
	for _, done := range doc.Edits {
		a.out.Paragraph("", strings.ToUpper(done[:1])+done[1:]+".")
	}
	if len(doc.Stuck) > 0 {
		a.out.Printf("These nodes still work only at the old size:\n")
		a.printRemarks(doc.Stuck)
	}
	if len(doc.Limits) > 0 {
		a.out.Printf("These nodes take other sizes, but not all:\n")
		a.printRemarks(doc.Limits)
	}
	if doc.product != nil {
		a.printProduct("Edited", *doc.product)
	}
}
