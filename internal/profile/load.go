package profile

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

// The built-in profiles are data/<ep>/[<device>-]<version>.json.
//
//go:embed data
var builtIn embed.FS

// ErrNoProfile means that no profile describes a target.
var ErrNoProfile = errors.New("no profile")

// A profile is a File with its inheritance resolved. Its operators are decoded when first needed,
// as a model uses few of them.
type profile struct {
	File
	ops   map[string]*entry
	times *builtInTimes // nil unless it is, or extends, a built-in profile

	merged atomic.Pointer[profile] // what inherit has returned
}

// An entry is an operator's rules, or their text until they are needed.
type entry struct {
	once sync.Once
	text string
	op   *Op
	err  error
	base *entry // if not nil, op is at first what a profile adds to that
}

func (e *entry) decoded() (*Op, error) {
	e.once.Do(func() {
		if e.base != nil {
			added := e.op
			if e.op, e.err = e.base.decoded(); e.op != nil {
				e.op = e.op.with(added)
			}
			return
		}
		if e.text != "" {
			e.err = json.Unmarshal([]byte(e.text), &e.op)
		}
		e.op.plan()
	})
	return e.op, e.err
}

// A builtInFile is a profile as it is written, which is read only if its name shows that it may be wanted.
type builtInFile struct {
	device, version string // the device may be empty
	read            func() (*profile, error)
}

// listed holds a []builtInFile for each provider that has been asked for.
var listed sync.Map

// builtInFiles returns a provider's profiles, the newest first.
func builtInFiles(ep string) []builtInFile {
	list, known := listed.Load(ep)
	if !known {
		var files []builtInFile
		entries, _ := builtIn.ReadDir("data/" + ep) // a provider may have none
		for _, entry := range entries {
			name, isProfile := strings.CutSuffix(entry.Name(), ".json")
			file := builtInFile{version: name, read: sync.OnceValues(func() (*profile, error) { return decodeBuiltIn("data/" + ep + "/" + entry.Name()) })}
			if device, version, named := strings.Cut(name, "-"); named {
				file.device, file.version = device, version
			}
			if isProfile {
				files = append(files, file)
			}
		}
		slices.SortStableFunc(files, func(a, b builtInFile) int { return CompareVersions(b.version, a.version) })
		list, _ = listed.LoadOrStore(ep, files)
	}
	return list.([]builtInFile) //nolint:forcetypeassert // nothing else is stored
}

// decodeBuiltIn leaves the operators as text. Unlike Parse, it checks nothing: the tests do.
func decodeBuiltIn(path string) (*profile, error) {
	data, err := builtIn.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file File
	ops, err := decodeExcept(string(data), "ops", &file)
	if err != nil {
		return nil, fmt.Errorf("built-in profile %s: %w", path, err)
	}
	p := newProfile(&file)
	p.times = timesBeside(path)
	for names, op := range ops.ForEach {
		p.add(names.Str, &entry{text: op.Raw})
	}
	return p, nil
}

// decodeExcept fills v from a JSON object without one large member, which it returns unread.
func decodeExcept(object, name string, v any) (gjson.Result, error) {
	large := gjson.Get(object, name)
	if large.Exists() {
		object = object[:large.Index] + "null" + object[large.Index+len(large.Raw):]
	}
	return large, json.Unmarshal([]byte(object), v)
}

func newProfile(f *File) *profile {
	const usualOps = 224
	p := &profile{File: *f, ops: make(map[string]*entry, usualOps)}
	p.Every.plan()
	for i := range p.Fusions {
		p.Fusions[i].plan()
	}
	for _, op := range f.Adds {
		op.plan()
	}
	for names, op := range f.Ops {
		p.add(names, &entry{op: op})
	}
	return p
}

func (p *profile) add(names string, e *entry) {
	for name := range strings.SplitSeq(names, "|") {
		p.ops[name] = e
	}
}

// find returns the newest built-in profile for a device that is not newer than the version, which may be empty.
// If all are newer, it returns the oldest.
func find(ep, device, version string, except *profile) (*profile, error) {
	if ep == "cpu" && version == "" {
		version = release.Measured().String() // as its profile stands for the runtime that models are checked against
	}
	files := builtInFiles(ep)
	old := slices.IndexFunc(files, func(f builtInFile) bool {
		return version == "" || sameVersion(f.version, version) || CompareVersions(f.version, version) < 0
	})
	if old < 0 {
		old = len(files)
	}
	newer := slices.Clone(files[:old])
	slices.Reverse(newer)
	for _, file := range slices.Concat(files[old:], newer) {
		if file.device != "" && file.device != device {
			continue
		}
		if p, err := file.read(); err != nil || p != except && slices.Contains(p.Devices, device) {
			return p, err
		}
	}
	return nil, fmt.Errorf("%w for %s on %s; make one with `onnxtool probe -o`, and pass it with --profile", ErrNoProfile, ep, device)
}

// maxAncestors ends a circle of profiles that extend each other.
const maxAncestors = 64

// inherit returns the profile with all that it takes from those that it extends.
func (p *profile) inherit(ancestors int) (*profile, error) {
	if p.Extends == "" {
		return p, nil
	}
	if merged := p.merged.Load(); merged != nil {
		return merged, nil
	}
	if ancestors > maxAncestors {
		return nil, fmt.Errorf("%q extends itself", p.Extends)
	}
	base, err := p.base()
	if err == nil {
		base, err = base.inherit(ancestors + 1)
	}
	if err != nil {
		return nil, err
	}
	merged := &profile{File: p.File, ops: maps.Clone(base.ops)}
	maps.Copy(merged.ops, p.ops)
	merged.EPVersion, merged.ORTVersion = cmp.Or(p.EPVersion, base.EPVersion), cmp.Or(p.ORTVersion, base.ORTVersion)
	merged.Evidence, merged.Source = cmp.Or(p.Evidence, base.Evidence), cmp.Or(p.Source, base.Source)
	merged.Traits, merged.Every = cmp.Or(p.Traits, base.Traits), cmp.Or(p.Every, base.Every)
	merged.SoCs, merged.Variants = given(p.SoCs, base.SoCs), given(p.Variants, base.Variants)
	merged.Fusions, merged.Quantization = given(p.Fusions, base.Fusions), cmp.Or(p.Quantization, base.Quantization)
	merged.Times, merged.times = given(p.Times, base.Times), base.times
	if p.SoCs == nil {
		merged.DefaultSoC = cmp.Or(p.DefaultSoC, base.DefaultSoC)
	}
	merged.Options = map[string]Option{}
	maps.Copy(merged.Options, base.Options)
	maps.Copy(merged.Options, p.Options)
	merged.SDKVersion = cmp.Or(p.SDKVersion, base.SDKVersion)
	merged.amend(base, p.Options)
	p.merged.Store(merged)
	return merged, nil
}

func given[T any](own, inherited []T) []T {
	if own != nil {
		return own
	}
	return inherited
}

func (p *profile) base() (*profile, error) {
	pair, version, _ := strings.Cut(p.Extends, "@")
	name, device, _ := strings.Cut(pair, ":")
	ep, _, err := LookupEP(name)
	if err != nil {
		return nil, err
	}
	if device == "" && len(p.Devices) > 0 && slices.Contains(ep.Devices, p.Devices[0]) {
		device = p.Devices[0]
	}
	if device, err = ep.Device(device); err != nil {
		return nil, err
	}
	return find(ep.Name, device, version, p)
}
