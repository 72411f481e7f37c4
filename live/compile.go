package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// CompileOptions adjust Compile. The zero value gives whole models that read one binary.
type CompileOptions struct {
	// Dims and Shapes fix sizes. Each goes to the models that have such a dim or input.
	Dims   map[string]int64
	Shapes map[string][]int64
	// AllowSplit compiles a model that is not whole. What the provider leaves stays in the result as it is.
	AllowSplit bool
	// Separate gives each model a binary of its own, with its own copy of the weights.
	Separate bool
	// Embed puts the binary into each model's file. It implies Separate.
	Embed    bool
	Progress Progress
}

// A NotWholeError says that a model was not compiled, because the provider does not take it whole.
type NotWholeError struct {
	Index  int              // of the model
	Report *epcompat.Report // as the real provider places it
}

func (e *NotWholeError) Error() string {
	r := e.Report
	text := fmt.Sprintf("it is not whole on %s (%s, and %s on the CPU)", r.Target.Label(), console.Count(r.Partitions, "partition"), console.Count(r.CPUNodes(), "node"))
	switch r.Verdict() {
	case epcompat.WillNotLoad:
		text = "it does not load on " + r.Target.Label()
	case epcompat.AllOnCPU:
		text = r.Target.Label() + " takes none of it"
	}
	if i := slices.IndexFunc(r.Causes, func(c epcompat.Cause) bool { return !c.ByDesign }); i >= 0 {
		text += ": " + r.Causes[i].Message
	}
	return text
}

// A Compilation holds models in which EPContext nodes stand for what a provider has compiled.
type Compilation struct {
	// Target has its defaults filled in, and the versions that are installed.
	Target epcompat.Target
	Models []Compiled
	// Shared is set if the models read one binary, which holds equal weights once.
	Shared bool

	folder string
}

// A Compiled is one model of a Compilation.
type Compiled struct {
	// Output has the compiled model, and the path that it is meant for.
	graph.Output
	// Source is the model that was compiled, with its sizes fixed, and Placement is how the provider took it.
	Source    *graph.Model
	Placement *epcompat.Report
	// CompileTime is what a load of the source takes. LoadTime is what one of the result
	// takes, and is 0 if that cannot be loaded on this machine.
	CompileTime, LoadTime time.Duration
}

// Compile has a provider compile models ahead of time, so that they load quickly on the device. It needs no chip for QNN.
// Each output has a model, which is not changed, and the path that the result is meant for, after
// which its binary is named. Nothing is written there until Save. The caller must close the result.
//
// If the provider does not take a model whole, the error is a [*NotWholeError].
func (r *Runtime) Compile(ctx context.Context, models []graph.Output, target epcompat.Target, o CompileOptions) (_ *Compilation, err error) {
	c, err := r.planCompilation(ctx, models, target, o)
	if err != nil {
		return nil, err
	}
	// The provider keeps what it shares for the life of its process, also after a failure.
	fresh, err := r.fork(ctx)
	if err != nil {
		return nil, err
	}
	defer fresh.Close()
	if c.folder, err = os.MkdirTemp(r.session.TempDir(), "compiled"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = c.Close()
		}
	}()
	providers, err := fresh.providers(ctx, &target)
	if err != nil {
		return nil, err
	}
	for i := range c.Models {
		o.Progress.Report("compiling "+c.Models[i].name()+" for "+c.Target.Label(), i, len(models))
		s, err := fresh.loadOn(ctx, withOwnConstants(c.Models[i].Source), target, ort.Options{Providers: providers, Config: c.config(i, o.Embed)})
		if err != nil {
			return nil, fmt.Errorf("%s does not compile: %w", c.Models[i].name(), err)
		}
		c.Models[i].CompileTime = s.loaded.Took
		s.Close()
	}
	for i := range c.Models {
		if err := c.open(i); err != nil {
			return nil, err
		}
	}
	return c, c.tryLoading(ctx, fresh, providers, o.Progress)
}

// withOwnConstants returns a clone in which the body of an If or Loop holds the constants that it reads of the main graph.
// The runtime leaves those out of what it has compiled, and then refuses that.
func withOwnConstants(m *graph.Model) *graph.Model {
	m = m.Clone()
	for body := range m.Graph().Graphs() {
		if body == m.Graph() {
			continue
		}
		own := map[*graph.Value]*graph.Value{}
		for n := range body.Nodes() {
			for i, v := range n.Inputs() {
				if v == nil || v.Graph() != m.Graph() || v.Constant() == nil {
					continue
				}
				if own[v] == nil {
					own[v] = body.AddInitializer(m.FreshName(v.Name()), v.Constant())
				}
				n.SetInput(i, own[v])
			}
		}
	}
	return m
}

func (c Compiled) name() string { return filepath.Base(c.Path) }

// planCompilation has the provider place every model, before the long work on any begins.
func (r *Runtime) planCompilation(ctx context.Context, models []graph.Output, target epcompat.Target, o CompileOptions) (*Compilation, error) {
	sources, err := eachWithSizes(models, o.Dims, o.Shapes)
	if err != nil {
		return nil, err
	}
	installed, err := r.Installed(ctx, target)
	if err != nil {
		return nil, err
	}
	c := &Compilation{Shared: len(models) > 1 && !o.Separate && !o.Embed}
	for i, source := range sources {
		next := Compiled{Output: graph.Output{Path: models[i].Path}, Source: source}
		o.Progress.Report("placing "+next.name(), i, len(models))
		predicted, err := epcompat.Analyze(source, installed, epcompat.Options{})
		switch {
		case err != nil:
			return nil, err
		case !predicted.Compiles:
			return nil, fmt.Errorf("%s runs nodes one by one, and has nothing to compile ahead of time", predicted.Target.EP)
		case len(query.Nodes(source, isContext)) > 0:
			return nil, fmt.Errorf("the source of %s is compiled already; compile the model that it was made from", next.name())
		case slices.ContainsFunc(c.Models, func(other Compiled) bool { return strings.EqualFold(other.stem(), next.stem()) }):
			return nil, fmt.Errorf("two results would be called %s; give each a name of its own", next.stem())
		}
		actual, err := r.Confirm(ctx, source, predicted, ConfirmOptions{SkipCompile: true})
		if err != nil {
			return nil, err
		}
		if verdict := actual.Report.Verdict(); verdict != epcompat.Whole && (verdict != epcompat.Split || !o.AllowSplit) {
			return nil, &NotWholeError{i, actual.Report}
		}
		next.Placement, c.Target = actual.Report, actual.Report.Target
		c.Models = append(c.Models, next)
	}
	return c, nil
}

func isContext(n *graph.Node) bool { return n.Op() == "EPContext" }

// eachWithSizes gives each model the sizes that concern it. One that concerns none is an error.
func eachWithSizes(models []graph.Output, dims map[string]int64, shapes map[string][]int64) ([]*graph.Model, error) {
	if len(models) == 0 {
		return nil, errors.New("there is no model to compile")
	}
	hasDim := func(m graph.Output, name string) bool {
		_, err := facts.FixedSizes(m.Model, facts.Options{Dims: map[string]int64{name: 1}})
		return err == nil
	}
	hasInput := func(m graph.Output, name string) bool { return m.Model.Graph().Value(name).IsInput() }
	sized := make([]*graph.Model, len(models))
	for i, m := range models {
		var err error
		if sized[i], err = withSizes(m.Model, concerning(m, models, dims, hasDim), concerning(m, models, shapes, hasInput)); err != nil {
			return nil, err
		}
	}
	return sized, nil
}

// concerning leaves out the entries that are meant for other models than m.
func concerning[T any](m graph.Output, all []graph.Output, entries map[string]T, has func(graph.Output, string) bool) map[string]T {
	own := maps.Clone(entries)
	maps.DeleteFunc(own, func(name string, _ T) bool {
		return !has(m, name) && slices.ContainsFunc(all, func(other graph.Output) bool { return has(other, name) })
	})
	return own
}

// stem is the name after which the provider calls the binary. It must make neither a hidden file nor a path.
func (c Compiled) stem() string {
	name := strings.TrimLeft(strings.TrimSuffix(c.name(), filepath.Ext(c.Path)), ".")
	return cmp.Or(strings.NewReplacer(`\`, "_", ":", "_", "..", "__").Replace(name), "model")
}

func (c *Compilation) draft(i int) string { return filepath.Join(c.folder, c.Models[i].stem()+".onnx") }

// config returns the session's entries for model i.
func (c *Compilation) config(i int, embed bool) map[string]string {
	flag := func(on bool) string { return map[bool]string{true: "1", false: "0"}[on] }
	config := map[string]string{"ep.context_enable": "1", "ep.context_file_path": c.draft(i), "ep.context_embed_mode": flag(embed)}
	if c.Shared {
		config["ep.share_ep_contexts"], config["ep.stop_share_ep_contexts"] = "1", flag(i == len(c.Models)-1)
	}
	if c.Models[i].Placement.Verdict() != epcompat.Whole { // what stays on the CPU may pass the limit of one file
		config["ep.context_model_external_initializers_file_name"] = strconv.Itoa(i) + ".data"
	}
	return config
}

func (c *Compilation) open(i int) (err error) {
	m := &c.Models[i]
	if m.Model, err = graph.Open(c.draft(i)); errors.Is(err, fs.ErrNotExist) || err == nil && len(query.Nodes(m.Model, isContext)) == 0 {
		return fmt.Errorf("%s compiled %s, but does not hand over the result; that takes a provider with EPContext models, such as qnn or openvino", c.Target.EP, m.name())
	}
	if err != nil {
		return err
	}
	target, err := profile.Select(profile.QueryOf(c.Target))
	if err == nil {
		target.MendRecord(m.Model)
	}
	return err
}

// tryLoading loads the results where this machine can: an emulator takes all but a shared binary, and a chip only its own.
func (c *Compilation) tryLoading(ctx context.Context, r *Runtime, providers []ort.Provider, progress Progress) error {
	e, err := r.describe(ctx, c.Target, providers)
	if err != nil || c.Shared && e.Emulated {
		return err
	}
	for i := range c.Models {
		progress.Report("loading "+c.Models[i].name(), i, len(c.Models))
		loaded, err := r.session.Runtime.Place(ctx, ort.Model{Path: c.draft(i)}, ort.Options{Providers: providers})
		if anotherChip := !e.Emulated && c.Target.SoC != ""; err != nil && (!anotherChip || !session.IsRefusal(err)) {
			return fmt.Errorf("%s does not load what it has compiled of %s, so that would be of no use: %w", c.Target.Label(), c.Models[i].name(), err)
		}
		c.Models[i].LoadTime = loaded.Took
	}
	return nil
}

// Outputs returns the compiled models with their paths.
func (c *Compilation) Outputs() []graph.Output {
	return lists.Map(c.Models, func(m Compiled) graph.Output { return m.Output })
}

// Save writes all the models and their binaries, or none. A model names its binary by a relative path, so
// the files can be moved together. A binary that another model reads is never replaced; see [graph.Model.Save].
func (c *Compilation) Save() ([]graph.Saved, error) {
	return graph.SaveAll(c.Outputs(), graph.SaveOptions{Weights: graph.WeightsInline})
}

// Close removes the temporary files that the models read. It must come before the runtime's.
func (c *Compilation) Close() error {
	for _, m := range c.Models {
		if m.Model != nil {
			_ = m.Model.Close() // it was only read
		}
	}
	return os.RemoveAll(c.folder)
}

type compilationJSON struct {
	Shared bool           `json:"shared"`
	Models []compiledJSON `json:"models"`
}

type compiledJSON struct {
	Path        string                `json:"path"`
	Verdict     epcompat.Verdict      `json:"verdict"`
	Partitions  int                   `json:"partitions"`
	CPUNodes    int                   `json:"cpu_nodes"`
	Hazards     []knownJSON           `json:"hazards"`
	Compile     float64               `json:"compile_microseconds"`
	Load        *float64              `json:"load_microseconds"`
	CompiledFor *epcompat.CompiledFor `json:"compiled_for"`
}

// MarshalJSON gives what `onnxtool compile` prints, but for the files.
func (c Compilation) MarshalJSON() ([]byte, error) { return document.Join(c.document()) }

func (c Compilation) document() (epcompat.Basis, compilationJSON) {
	return epcompat.Basis{Target: c.Target, Evidence: epcompat.Measured}, compilationJSON{c.Shared, lists.Map(c.Models, func(m Compiled) compiledJSON {
		p := m.Placement
		return compiledJSON{
			m.Path, p.Verdict(), p.Partitions, p.CPUNodes(), lists.Map(p.Hazards, briefly),
			microseconds(m.CompileTime), document.NullUnless(m.LoadTime > 0, microseconds(m.LoadTime)), epcompat.CompiledTarget(m.Model),
		}
	})}
}

// WriteText describes the compilation as `onnxtool compile` does.
func (c *Compilation) WriteText(w io.Writer) error {
	return console.Write(w, func(p *console.Printer) {
		for _, m := range c.Models {
			p.Printf("%s: compiled for %s in %s\n", console.Bold(m.Path), c.Target.Label(), console.Duration(m.CompileTime))
			if made := epcompat.CompiledTarget(m.Model); made != nil {
				field(p, "For", made.String())
			}
			if r := m.Placement; r.Verdict() != epcompat.Whole {
				field(p, "Split", fmt.Sprintf("%s, and %s on the CPU", console.Count(r.Partitions, "partition"), console.Count(r.CPUNodes(), "node")))
			}
			for _, hazard := range m.Placement.Hazards {
				field(p, "Hazard", fmt.Sprintf("%s [%s]; `onnxtool compat` on the source has the remedy", hazard.Message, hazard.Code))
			}
			switch {
			case m.LoadTime > 0:
				field(p, "Loads", "in "+console.Duration(m.LoadTime)+" on this machine")
			case c.Shared:
				field(p, "Loads", "not tried: only a chip loads shared weights; --separate gives models that load here too")
			default:
				field(p, "Loads", "not on this machine's chip")
			}
			p.Printf("\n")
		}
	})
}
