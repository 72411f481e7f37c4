package device

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
)

// TargetsVariable is the environment variable that holds the user's list of targets.
const TargetsVariable = "ONNXTOOL_TARGETS"

// Errors of Resolve, beside epcompat.ErrName.
var (
	// ErrStrict marks a warning that strict mode has turned into an error.
	ErrStrict = errors.New("strict resolution failed")
	// ErrNoTarget means that no listed target is runnable, and the host lacks the CPU provider too.
	ErrNoTarget = errors.New("no target can run")
)

// Targets reads a list such as "qnn:npu;dml;cpu" from the argument, or else
// from TargetsVariable. With neither it returns nil, which leaves Resolve the whole catalog.
func Targets(list string) (targets []epcompat.Target, warnings []string, err error) {
	if strings.Trim(list, " ;,") != "" {
		return epcompat.ParseTargets(list)
	}
	if targets, warnings, err = epcompat.ParseTargets(os.Getenv(TargetsVariable)); err != nil {
		err = fmt.Errorf("%s: %w", TargetsVariable, err)
	}
	return targets, warnings, err
}

// A Request says what the user wants. The zero Request takes the best that the host has.
type Request struct {
	Device string // NPU, GPU or CPU, which is then always the answer; or "auto" or empty
	EP     string // the only provider to consider, in place of Targets
	// Targets are the providers to consider, in the user's order of preference.
	// That outranks the order of devices. Nil means the catalog.
	Targets []epcompat.Target
	// Strict makes an error of each warning about a fallback.
	Strict bool

	// Model, if set, makes the choice depend on how much of it each provider takes.
	Model *graph.Model
	// Dims and Shapes fix the sizes of its inputs, as in [epcompat.Options].
	Dims   map[string]int64
	Shapes map[string][]int64
}

// A Resolution is the choice, with its reasons.
type Resolution struct {
	// Target is the choice. Its EP is empty if the user named a device that nothing can use.
	Target epcompat.Target
	// AvailableDevices lists the types of the host's devices, or of those that the requested providers can target.
	AvailableDevices []string
	// Candidates are all runnable pairs of provider and device, the chosen one first.
	Candidates []Candidate
	Warnings   []string
}

// LoadsNowhere reports whether there is a model, and it would load on none of the candidates.
func (r *Resolution) LoadsNowhere() bool {
	return len(r.Candidates) > 0 && !slices.ContainsFunc(r.Candidates, func(c Candidate) bool {
		return c.Report == nil || c.Report.Loads != epcompat.No
	})
}

// A Candidate is a provider on a device, and how it fared.
type Candidate struct {
	Target epcompat.Target
	Report *epcompat.Report // nil without a model
	// Reason says why it won or lost.
	Reason string
	// Hint says what could make a preferred candidate win; it may be empty.
	Hint string
}

// Resolve chooses a provider and a device. Devices rank NPU, GPU, CPU. If
// nothing that was asked for can run, it warns and falls back to the CPU. With
// ErrStrict it also returns the resolution that it would have made.
func Resolve(h Host, request Request) (*Resolution, error) {
	r := &resolver{host: h, Request: request}
	if err := r.readNames(); err != nil {
		return nil, err
	}
	deprecations := len(r.Warnings)
	r.noteStrangeVendors()
	pairs := r.runnablePairs()
	switch {
	case len(pairs) == 0:
		if err := r.fallBack(); err != nil {
			return nil, err
		}
	case r.Model == nil:
		r.takeFirst(pairs)
	}
	if r.Model != nil {
		if err := r.rankByCoverage(pairs); err != nil {
			return nil, err
		}
	}
	if fallbacks := r.Warnings[deprecations:]; r.Strict && len(fallbacks) > 0 {
		return &r.Resolution, fmt.Errorf("%w: %s", ErrStrict, strings.Join(fallbacks, "; "))
	}
	r.Warnings = append(r.Warnings, r.notes...)
	return &r.Resolution, nil
}

type resolver struct {
	Request
	Resolution
	host  Host
	notes []string // warnings that concern no fallback
}

func (r *resolver) warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// noteStrangeVendors tells of a vendor that may be misspelt, where it keeps a runnable provider from a device.
func (r *resolver) noteStrangeVendors() {
	catalog := profile.Catalog()
	for _, d := range r.host.Devices {
		vendor := vendorName(d.Vendor)
		if vendor == "" || d.Type == CPU || slices.ContainsFunc(catalog, func(ep profile.EP) bool { return ep.Vendor == vendor }) {
			continue
		}
		for _, ep := range catalog {
			if r.host.Provider(ep.Name).Runnable && ep.Vendor != "" && slices.Contains(ep.Devices, d.Type) {
				r.notes = append(r.notes, fmt.Sprintf("%s cannot use the %s, whose vendor is %q and not %s", ep.Name, d.Type, d.Vendor, ep.Vendor))
			}
		}
	}
}

// readNames leaves the catalog's names in the request, an EP as the only target, and "" for any device.
func (r *resolver) readNames() (err error) {
	if r.Device = strings.TrimSpace(r.Device); strings.EqualFold(r.Device, "auto") {
		r.Device = ""
	} else if r.Device != "" {
		if r.Device, err = profile.LookupDevice(r.Device); err != nil {
			return fmt.Errorf("%w, or auto", err)
		}
	}
	if r.Targets = slices.Clone(r.Targets); r.EP != "" {
		r.Targets = []epcompat.Target{{EP: r.EP}}
	}
	for i, t := range r.Targets {
		ep, warning, err := profile.LookupEP(t.EP)
		if err == nil {
			t.Device, err = ep.NamedDevice(t.Device, t.Options)
		}
		if err != nil {
			return err
		}
		if t.EP = ep.Name; warning != "" {
			r.warnf("%s", warning)
		}
		r.Targets[i] = t
	}
	return nil
}

// wishes returns the requested targets or the catalog, each on every device that suits it, in order of preference.
func (r *resolver) wishes() []epcompat.Target {
	listed := r.Targets
	if len(listed) == 0 {
		for _, ep := range profile.Catalog() {
			if !ep.Manual {
				listed = append(listed, epcompat.Target{EP: ep.Name})
			}
		}
	}
	var wishes []epcompat.Target
	for _, t := range listed {
		for _, d := range r.host.DevicesFor(t.EP) {
			repeated := slices.ContainsFunc(wishes, func(w epcompat.Target) bool { return w.EP == t.EP && w.Device == d.Type })
			if !repeated && (t.Device == "" || t.Device == d.Type) {
				wish := t
				wish.Device, wish.SoC = d.Type, cmp.Or(t.SoC, d.SoC)
				wish.EPVersion = cmp.Or(t.EPVersion, r.host.Provider(t.EP).Version)
				wish.ORTVersion = cmp.Or(t.ORTVersion, r.host.ORTVersion)
				wishes = append(wishes, wish)
			}
		}
	}
	if len(r.Targets) == 0 {
		kinds := profile.Devices()
		slices.SortStableFunc(wishes, func(a, b epcompat.Target) int { return slices.Index(kinds, a.Device) - slices.Index(kinds, b.Device) })
	}
	return wishes
}

// runnablePairs also finds the available devices.
func (r *resolver) runnablePairs() []epcompat.Target {
	wishes := r.wishes()
	r.AvailableDevices = []string{}
	for _, kind := range profile.Devices() {
		_, present := r.host.find(kind, "")
		if present && (len(r.Targets) == 0 || slices.ContainsFunc(wishes, func(w epcompat.Target) bool { return w.Device == kind })) {
			r.AvailableDevices = append(r.AvailableDevices, kind)
		}
	}
	return slices.DeleteFunc(wishes, func(w epcompat.Target) bool {
		return !r.host.Provider(w.EP).Runnable || r.Device != "" && w.Device != r.Device
	})
}

func (r *resolver) takeFirst(pairs []epcompat.Target) {
	r.Target = pairs[0]
	r.Candidates = []Candidate{{Target: pairs[0], Reason: "chosen: the first that is runnable"}}
	for _, t := range pairs[1:] {
		r.Candidates = append(r.Candidates, Candidate{Target: t, Reason: "comes after " + pairs[0].String()})
	}
}

func (r *resolver) cpuTarget() epcompat.Target {
	return epcompat.Target{EP: "cpu", Device: CPU, ORTVersion: r.host.ORTVersion}
}

// fallBack answers, and says why, when no pair is runnable.
func (r *resolver) fallBack() error {
	if r.EP == "" && len(r.Targets) > 0 && !r.host.Provider("cpu").Built {
		return fmt.Errorf("%w: %s, and the CPU provider is not built either; install a runtime, or change the list or %s",
			ErrNoTarget, r.whyNoTarget(), TargetsVariable)
	}
	r.Target = r.cpuTarget()
	if r.Device == "" {
		r.warnf("%s; falling back to the CPU", r.whyNoTarget())
		return nil
	}
	if r.Device != CPU {
		r.Target = epcompat.Target{Device: r.Device}
	}
	if _, present := r.host.find(r.Device, ""); !present {
		r.warnf("this host has no %s", r.Device)
	}
	var compatible, available []string
	for _, ep := range profile.Catalog() {
		if slices.Contains(ep.Devices, r.Device) && !ep.Manual {
			compatible = append(compatible, ep.Name)
		}
		asked := len(r.Targets) == 0 || slices.ContainsFunc(r.Targets, func(t epcompat.Target) bool { return t.EP == ep.Name })
		if asked && r.host.Provider(ep.Name).Runnable {
			available = append(available, ep.Name)
		}
	}
	r.warnf("no available provider targets the %s here; compatible: %s; available: %s",
		r.Device, strings.Join(compatible, ", "), cmp.Or(strings.Join(available, ", "), "none"))
	return nil
}

func (r *resolver) whyNoTarget() string {
	const unset = " (an entry of the host counts only if both Built and Runnable are true)"
	isUnset := func(p Provider) bool { return !p.Built && p.Reason == "" }
	if len(r.Targets) == 0 && slices.ContainsFunc(r.host.Providers, isUnset) {
		return "no provider is runnable on this host" + unset
	} else if len(r.Targets) == 0 {
		return "no provider is runnable on this host"
	}
	var reasons []string
	for _, t := range r.Targets {
		switch p := r.host.Provider(t.EP); {
		case p.Runnable:
			reasons = append(reasons, fmt.Sprintf("this host has no device for %s", t))
		case p.Reason != "":
			reasons = append(reasons, fmt.Sprintf("%s is not runnable (%s)", t.EP, p.Reason))
		case p.Built:
			reasons = append(reasons, t.EP+" is not runnable")
		case r.host.lists(t.EP):
			reasons = append(reasons, t.EP+" is not installed"+unset)
		default:
			reasons = append(reasons, t.EP+" is not installed")
		}
	}
	return strings.Join(reasons, ", ")
}
