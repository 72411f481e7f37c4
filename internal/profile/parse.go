package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/jsonfile"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// Parse reads and checks a profile. An error names the line and the field.
func Parse(data []byte) (*File, error) {
	// A newer format has fields that we would call unknown, so its number comes first.
	var head struct{ Format int }
	if json.Unmarshal(jsonfile.UTF8(data), &head) == nil && head.Format > FormatVersion {
		return nil, fmt.Errorf("format %d is newer than this onnxtool, which reads format %d", head.Format, FormatVersion)
	}
	f := new(File)
	lines, err := jsonfile.Decode(data, f)
	if err != nil {
		return nil, err
	}
	c := checker{lines: lines}
	c.header(f)
	if c.err != nil {
		return nil, c.err
	}
	if c.whole, err = newProfile(f).inherit(0); err != nil {
		return nil, lines.Errorf("extends", "%w", err)
	}
	c.inherited()
	c.body(f)
	if c.err != nil {
		return nil, c.err
	}
	return f, nil
}

// A checker keeps the first fault of a file.
type checker struct {
	lines jsonfile.Lines
	whole *profile
	err   error
}

func (c *checker) fail(field, format string, args ...any) {
	c.err = cmp.Or(c.err, c.lines.Errorf(field, format, args...))
}

func (c *checker) oneOf(field, kind, value string, valid ...string) {
	switch {
	case slices.Contains(valid, value):
	case value == "":
		c.fail(field, "missing; use one of: %s", strings.Join(valid, ", "))
	default:
		c.fail(field, "%s", suggest.Unknown(kind, value, valid))
	}
}

// header checks the names of the provider and its devices, and puts them in their usual spelling.
func (c *checker) header(f *File) {
	if f.Format != FormatVersion {
		c.fail("format", "must be %d", FormatVersion)
	}
	if f.EP == "" {
		c.fail("ep", "missing; give the name of the provider")
	}
	if len(f.Devices) == 0 {
		c.fail("devices", `missing; give a list such as ["npu"]`)
	}
	// A provider outside the catalog may have a profile too.
	ep, _, err := LookupEP(f.EP)
	if err != nil {
		ep = EP{Name: strings.ToLower(f.EP), Devices: Devices()}
	}
	f.EP, f.Evidence = ep.Name, strings.ToLower(f.Evidence)
	for i, name := range f.Devices {
		if f.Devices[i], err = ep.Device(name); err != nil {
			c.fail(fmt.Sprintf("devices[%d]", i), "%w", err)
		}
	}
}

// inherited checks what the file must give unless it inherits it.
func (c *checker) inherited() {
	p := c.whole
	c.evidence("evidence", p.Evidence)
	c.traits("traits", cmp.Or(p.Traits, &Traits{}))
	if p.DefaultSoC != "" {
		c.oneOf("default_soc", "chip or generation", p.DefaultSoC, p.socNames()...)
	}
}

func (c *checker) evidence(field, value string) {
	c.oneOf(field, "evidence", value, Measured, Documented, Estimated)
}

func (c *checker) traits(field string, t *Traits) {
	c.oneOf(field+".kind", "kind", t.Kind, Kernel, Compiling)
	c.oneOf(field+".unlisted", "verdict", cmp.Or(t.Unlisted, "refused"), "refused", "unknown", "accepted")
	if t.Units != "" && selectors(t.Units) == nil {
		c.fail(field+".units", `unknown selectors %q; use "standard"`, t.Units)
	}
}

func (c *checker) body(f *File) {
	for i, soc := range f.SoCs {
		for k, chip := range soc.Chips {
			c.evidence(fmt.Sprintf("socs[%d].chips[%d].evidence", i, k), cmp.Or(chip.Evidence, Measured))
		}
	}
	for i, v := range f.Variants {
		field := fmt.Sprintf("variants[%d]", i)
		c.scope(field+".if", v.If)
		c.evidence(field+".evidence", cmp.Or(v.Evidence, Measured))
		if v.Traits != nil {
			c.traits(field+".traits", v.Traits)
		}
	}
	c.quantization(f.Quantization)
	c.times(f.Times)
	c.amendments(f)
	c.op("every", f.Every)
	for i := range f.Fusions {
		c.op(fmt.Sprintf("fusions[%d]", i), &f.Fusions[i].Op)
	}
	seen := map[string]bool{}
	for _, names := range slices.Sorted(maps.Keys(f.Ops)) {
		for name := range strings.SplitSeq(names, "|") {
			if seen[name] {
				c.fail("ops."+names, "%s has another entry", name)
			}
			seen[name] = true
			c.spelling("ops."+names, name)
		}
		c.op("ops."+names, f.Ops[names])
	}
}

// spelling refuses only what looks like a slip, as a profile may know operators newer than we do.
func (c *checker) spelling(field, name string) {
	if strings.Contains(name, "::") || schema.Versions("", name) != nil {
		return
	}
	for op := range schema.All() {
		if op.Domain == "" && strings.EqualFold(op.Name, name) {
			c.fail(field, "unknown operator %q (did you mean %q?)", name, op.Name)
		}
	}
}

func (c *checker) op(field string, op *Op) {
	if op == nil {
		return
	}
	op.walk(field, func(field string, r *Rule) { c.scope(field, r.Scope) }, func(field string, f *Finding) {
		if f.Code == "" || f.Message == "" {
			c.fail(field, "needs a code and a message")
		}
	})
}

func (c *checker) scope(field string, s Scope) {
	for _, device := range s.Devices {
		c.oneOf(field+".devices", "device", device, Devices()...)
	}
	for _, soc := range s.SoCs {
		c.oneOf(field+".socs", "chip or generation", strings.TrimSuffix(soc, "+"), c.whole.socNames()...)
	}
	for _, feature := range s.Lacks {
		c.oneOf(field+".lacks", "feature", feature, c.whole.features()...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Options)) {
		c.oneOf(field+".options."+name, "option", name, slices.Sorted(maps.Keys(c.whole.Options))...)
	}
}

// walk visits every rule and finding of an entry, with the path to it unless field is empty.
func (op *Op) walk(field string, rule func(string, *Rule), finding func(string, *Finding)) {
	var visit func(string, *Rule)
	in := func(path, part string) string {
		if path == "" {
			return ""
		}
		return path + "." + part
	}
	item := func(path string, i int) string {
		if path == "" {
			return ""
		}
		return fmt.Sprintf("%s[%d]", path, i)
	}
	findings := func(field string, list []Finding) {
		for i := range list {
			at := item(field, i)
			finding(at, &list[i])
			visit(in(at, "if"), &list[i].If)
		}
	}
	visit = func(field string, r *Rule) {
		if r == nil {
			return
		}
		rule(field, r)
		visit(in(field, "if"), r.If)
		visit(in(field, "not"), r.Not)
		findings(in(field, "refuse"), r.Refuse)
		for i := range r.All {
			visit(item(in(field, "all"), i), &r.All[i])
		}
		for i := range r.Any {
			visit(item(in(field, "any"), i), &r.Any[i])
		}
	}
	visit(field, &op.Rule)
	visit(in(field, "nhwc"), op.NHWC)
	visit(in(field, "compiles"), op.Compiles)
	visit(in(field, "anchor"), op.Anchor)
	findings(in(field, "boundary"), op.Boundary)
	findings(in(field, "hazards"), op.Hazards)
}
