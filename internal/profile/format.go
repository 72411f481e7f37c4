// Package profile knows what each execution provider takes: the catalog of
// providers, the format of profiles, and the judging of a graph by one.
// docs/reference/profiles.md describes the format.
package profile

import "slices"

// FormatVersion is the newest version of the format.
const FormatVersion = 1

// A File is a profile as it is written.
type File struct {
	Format  int      `json:"format"`
	EP      string   `json:"ep"`
	Devices []string `json:"devices"`
	// Extends names a built-in profile, as ep[:device][@version], from which all that is not given is taken.
	Extends    string `json:"extends,omitempty"`
	EPVersion  string `json:"ep_version,omitempty"`
	ORTVersion string `json:"ort_version,omitempty"`
	SDKVersion string `json:"sdk_version,omitempty"` // of the vendor's compiler, which reads no binary of a later one
	Evidence   string `json:"evidence,omitempty"`
	Source     string `json:"source,omitempty"` // a sentence on where the facts come from

	SoCs       []SoC             `json:"socs,omitempty"` // oldest first
	DefaultSoC string            `json:"default_soc,omitempty"`
	Options    map[string]Option `json:"options,omitempty"`
	Traits     *Traits           `json:"traits,omitempty"`
	Variants   []Variant         `json:"variants,omitempty"`

	Quantization *Quantization `json:"quantization,omitempty"`
	Times        []Times       `json:"times,omitempty"`

	// Every applies to each operator that has an entry, before that entry.
	Every *Op `json:"every,omitempty"`
	// Fusions are tried in this order.
	Fusions []Fusion `json:"fusions,omitempty"`
	// Ops is keyed by Op or domain::Op, or several joined by "|". Null withdraws an inherited entry.
	Ops map[string]*Op `json:"ops"`
	Amendments
}

// An SoC is a generation of chips, which take the same apart from what each lacks.
type SoC struct {
	Name  string `json:"name"`
	Chips []Chip `json:"chips,omitempty"`
}

// A Chip is one product.
type Chip struct {
	Name    string   `json:"name"`
	ID      int      `json:"id,omitempty"`      // the provider's number for it
	Aliases []string `json:"aliases,omitempty"` // what operating systems call it
	// Lacks names what others of its generation have, such as "float16". A Scope can ask for it.
	Lacks []string `json:"lacks,omitempty"`
	// Evidence is set if less is known of this chip than of the rest.
	Evidence string `json:"evidence,omitempty"`
}

// An Option is an option of the provider that changes what it takes.
type Option struct {
	Default string   `json:"default"`
	Values  []string `json:"values,omitempty"` // empty if any will do
	Doc     string   `json:"doc,omitempty"`
	// Describes marks a fact about the machine or the build, which the real provider is not told.
	Describes bool `json:"describes,omitempty"`
}

// The kinds of provider.
const (
	Kernel    = "kernel"    // takes single nodes
	Compiling = "compiling" // takes partitions
)

// Traits say how a provider deals with a graph as a whole.
type Traits struct {
	Kind string `json:"kind,omitempty"`
	// Standalone is set for a backend that is no part of the runtime: nothing is prepared, and any refusal fails the load.
	Standalone bool `json:"standalone,omitempty"`
	// Unlisted is the verdict on an operator without an entry: "refused" (the default), "unknown" or "accepted".
	Unlisted string `json:"unlisted,omitempty"`
	// Units names the selectors that form quantized units: "standard" or a provider's own. Empty for none.
	Units string `json:"units,omitempty"`
	// Subgraphs is set if the provider is offered the nodes inside If, Loop and Scan.
	Subgraphs bool `json:"subgraphs,omitempty"`
	// OwnersFirst is set if it compiles such a node with its subgraphs, and is offered those only where it does not.
	OwnersFirst bool `json:"owners_first,omitempty"`

	// NHWC is set if the runtime moves layout-sensitive operators to channels-last and asks again.
	NHWC       bool     `json:"nhwc,omitempty"`
	NHWCAdd    []string `json:"nhwc_add,omitempty"`    // beyond the runtime's own list
	NHWCExempt []string `json:"nhwc_exempt,omitempty"` // of that list

	// OverlooksCaptures is set if the provider forms partitions without waiting for the values that subgraphs read.
	// If a partition then lies on both sides of a node that it lacks, the runtime rejects them all.
	OverlooksCaptures bool `json:"overlooks_captures,omitempty"`
	// NamesOnly is set if the provider looks operators up without their domain, and so takes namesakes that it cannot compile.
	NamesOnly bool `json:"names_only,omitempty"`
	// Clusters, if set, replaces the runtime's way of forming partitions.
	Clusters *Clusters `json:"clusters,omitempty"`
	// Runs, if set, replaces it too.
	Runs *Runs `json:"runs,omitempty"`

	// DropLone lists operators that are not worth a partition on their own.
	DropLone []string `json:"drop_lone,omitempty"`
	// DropOnly lists operators of which a partition must not wholly consist.
	DropOnly []string `json:"drop_only,omitempty"`
	// DropConstant drops a partition all of whose inputs are constant.
	DropConstant bool `json:"drop_constant,omitempty"`
	// NeedsInput fails the load on such a partition.
	NeedsInput bool `json:"needs_input,omitempty"`
	// StopOps are left to the CPU with all that follows them.
	StopOps []string `json:"stop_ops,omitempty"`
	// StopOption names the option that lists them, with commas, in place of StopOps.
	StopOption string `json:"stop_option,omitempty"`
	// ContextSources are the values of an EPContext node's source, in any case, that the provider takes.
	// In a model with such a node, it takes each as a partition and nothing else.
	ContextSources []string `json:"context_sources,omitempty"`

	// DeviceMemory is set if a kernel provider's tensors must be copied to and from the host.
	DeviceMemory bool `json:"device_memory,omitempty"`
	// PrefersCPU is set if the provider hands small shape arithmetic back to the CPU.
	PrefersCPU bool `json:"prefers_cpu,omitempty"`
	// CaptureOption names the option that, when 1, records the graph for replay. The load then fails if any tensor is copied.
	CaptureOption string `json:"capture_option,omitempty"`
}

// Clusters describes a provider that takes a graph whole if it can. Otherwise it cuts the topological
// order at each node that it refuses, and takes the connected parts of each piece.
type Clusters struct {
	// NotInTiny lists operators with which a whole graph of up to three nodes must not begin.
	NotInTiny []string `json:"not_in_tiny,omitempty"`
	// Breaks lists operators that are taken only as part of a whole graph.
	Breaks []string `json:"breaks,omitempty"`
	// NoExit lists operators whose result must not leave a cluster, or all of the cluster is declined.
	NoExit []string `json:"no_exit,omitempty"`
}

// Runs describes a provider that cuts the topological order at each node that it refuses, and takes the pieces.
type Runs struct {
	// MaxRefused, if positive, is the number of refused nodes above which it takes nothing.
	MaxRefused int `json:"max_refused,omitempty"`
	// NeedsAnchor drops a piece, other than a whole graph, in which no node meets the Anchor of its operator.
	NeedsAnchor bool `json:"needs_anchor,omitempty"`
	// MinSizeOption names the option that gives the least number of nodes in a piece.
	MinSizeOption string `json:"min_size_option,omitempty"`
	// Followers lists operators that, unless they meet their Anchor, are taken only in the piece that computes their input 0.
	Followers []string `json:"followers,omitempty"`
	// Merge makes one partition of all the pieces, unless a path leaves it and comes back.
	Merge bool `json:"merge,omitempty"`
}

// A Variant replaces the traits or the evidence for some devices, chips or options.
type Variant struct {
	If       Scope    `json:"if"`
	Traits   *Traits  `json:"traits,omitempty"`
	Evidence string   `json:"evidence,omitempty"`
	Float16  *Float16 `json:"float16,omitempty"`
}

// A Scope selects targets. An empty field selects all.
type Scope struct {
	Devices []string `json:"devices,omitempty"`
	// SoCs holds chips and generations; "v73+" also stands for the later ones.
	SoCs []string `json:"socs,omitempty"`
	// Lacks selects the chips that lack all of these.
	Lacks   []string          `json:"lacks,omitempty"`
	Options map[string]Values `json:"options,omitempty"`
}

// An Op says when an operator is taken, and what may go wrong then.
type Op struct {
	Rule
	// NHWC is checked only once the operator is channels-last, when a refusal fails the load.
	NHWC *Rule `json:"nhwc,omitempty"`
	// Compiles must hold for a node that is taken, or the load fails.
	Compiles *Rule `json:"compiles,omitempty"`
	// Anchor holds for a node that makes its partition worth taking; see Runs.
	Anchor *Rule `json:"anchor,omitempty"`
	// Boundary fails the load where a finding holds for a tensor that enters or leaves a partition.
	// Its rule sees the operator with each such tensor alone, and then with all of them.
	Boundary []Finding `json:"boundary,omitempty"`
	// Hazards are forms that load and then give wrong values, or fail when run.
	Hazards []Finding `json:"hazards,omitempty"`
	Host    Host      `json:"host,omitzero"`
}

// Host holds the positions of the inputs and outputs that a kernel keeps in the host's memory. Zero means none.
type Host struct {
	Inputs  Range `json:"inputs,omitzero"`
	Outputs Range `json:"outputs,omitzero"`
}

// A Fusion names a pattern that the provider takes as one operator, which must meet the rule.
type Fusion struct {
	Name string `json:"name"`
	Op
}

// A Rule is a set of conditions, all of which must hold.
type Rule struct {
	Note string `json:"note,omitempty"`
	// If limits the rule: where it does not hold, the rule is passed over.
	If *Rule `json:"if,omitempty"`
	Scope
	// Ops limits a rule that applies to many operators to some of them.
	Ops []string `json:"ops,omitempty"`
	// Opsets holds the versions at which the node's version of its operator may begin.
	Opsets Range `json:"opsets,omitzero"`
	// Quantized says whether the operator must be, or must not be, in a quantized unit.
	Quantized   *bool `json:"quantized,omitempty"`
	InputCount  Range `json:"input_count,omitzero"`
	OutputCount Range `json:"output_count,omitzero"`
	// Tensors applies to each input and output; Inputs and Outputs by position.
	Tensors *Tensor          `json:"tensors,omitempty"`
	Inputs  map[Range]Tensor `json:"inputs,omitempty"`
	Outputs map[Range]Tensor `json:"outputs,omitempty"`
	// Types is keyed by the schema's type variables.
	Types      map[string]Types  `json:"types,omitempty"`
	Signatures []Signature       `json:"signatures,omitempty"` // one must match
	Attributes map[string]Values `json:"attributes,omitempty"`
	Predicates []string          `json:"predicates,omitempty"`

	Refuse []Finding `json:"refuse,omitempty"`
	Not    *Rule     `json:"not,omitempty"`
	All    []Rule    `json:"all,omitempty"`
	Any    []Rule    `json:"any,omitempty"`
	// Remedy goes with any refusal of this rule that has none.
	Remedy string `json:"remedy,omitempty"`

	planned rulePlan
}

// A Tensor is a set of conditions on an input or output. An omitted one meets all but Absent.
type Tensor struct {
	Absent    *bool   `json:"absent,omitempty"`
	Static    bool    `json:"static,omitempty"`
	Nonempty  bool    `json:"nonempty,omitempty"`
	Types     Types   `json:"types,omitzero"`
	Rank      Range   `json:"rank,omitzero"`
	Constant  *bool   `json:"constant,omitempty"`
	Values    *Values `json:"values,omitempty"` // of the elements, if it is constant
	Symmetric *bool   `json:"symmetric,omitempty"`
	// Foldable demands that it is computed from constants and shapes alone.
	Foldable bool `json:"foldable,omitempty"`
	// Edge says whether it must be, or must not be, an input or output of the graph.
	Edge *bool `json:"edge,omitempty"`
}

// A Finding is what to report where a rule holds.
type Finding struct {
	If       Rule   `json:"if"`
	Code     string `json:"code"`
	Message  string `json:"message"`
	Remedy   string `json:"remedy,omitempty"`
	ByDesign bool   `json:"by_design,omitempty"`
	// Mild marks a hazard that strikes only for rare data. If it is omitted, mildUnlessStated decides.
	Mild *bool `json:"mild,omitempty"`
}

// mildUnlessStated are the codes that were mild before a profile could say so. No code is to be added.
var mildUnlessStated = []string{"large-angle", "square-overflow", "negative-index", "cast-negative-to-bool", "isnan-infinity", "integer-through-float"}

func (f *Finding) isMild() bool {
	if f.Mild != nil {
		return *f.Mild
	}
	return slices.Contains(mildUnlessStated, f.Code)
}
