package transform

import (
	"fmt"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// alignVersions gives both models the same opsets and IR version.
func (g *merger) alignVersions() error {
	irVersion := max(g.a.IRVersion(), g.b.IRVersion())
	if err := g.alignStandardOpset(); err != nil {
		return err
	}
	for _, o := range g.b.Opsets() {
		own := g.a.Opset(o.Domain)
		version := max(own, o.Version)
		for _, m := range []*graph.Model{g.a, g.b} {
			if n := changesMeaning(m, o.Domain, version); n != nil {
				return fmt.Errorf("the models import %s at versions %d and %d, and %s is not the same in both", o.Domain, own, o.Version, n.Op())
			}
		}
		g.a.SetOpset(o.Domain, version)
	}
	irVersion = max(irVersion, g.a.IRVersion(), g.b.IRVersion())
	for _, m := range []*graph.Model{g.a, g.b} {
		if m.IRVersion() != irVersion {
			if _, err := SetIRVersion(m, irVersion); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *merger) alignStandardOpset() error {
	older, newer := g.a, g.b
	if older.Opset("") > newer.Opset("") {
		older, newer = newer, older
	}
	if older.Opset("") == 0 || older.Opset("") == newer.Opset("") {
		return nil
	}
	report, err := ConvertOpset(older, newer.Opset(""), OpsetOptions{})
	if err != nil {
		if report, _ = ConvertOpset(newer, older.Opset(""), OpsetOptions{}); report == nil {
			return fmt.Errorf("the models have opsets %d and %d: %w", g.a.Opset(""), g.b.Opset(""), err)
		}
	}
	g.Warnings = report.Warnings
	return nil
}

// changesMeaning returns a node that is not known to be the same at another version of a domain, or nil.
func changesMeaning(m *graph.Model, domain string, version int) *graph.Node {
	if m.Opset(domain) == version {
		return nil
	}
	for n := range m.Graph().AllNodes() {
		if op := schema.Of(n); n.Domain() == domain && n.Callee() == nil && (op == nil || op != schema.Lookup(domain, n.Op(), version)) {
			return n
		}
	}
	return nil
}

// mergeFunctions brings b's functions along, and inlines those that a defines in another way.
func (g *merger) mergeFunctions() error {
	for op, f := range g.b.TypeFuncs() {
		if g.a.TypeFuncs()[op] == nil {
			g.a.SetTypeFunc(op, f)
		}
	}
	own := map[string]*graph.Function{}
	for _, f := range g.a.Functions() {
		own[f.String()] = f
	}
	// Inlining one changes those that call it, so the search starts again.
	for i := 0; i < len(g.b.Functions()); i++ {
		f := g.b.Functions()[i]
		if own[f.String()] == nil || sameFunction(own[f.String()], f) {
			continue
		}
		e, err := newEditor(g.b)
		if err == nil {
			err = e.InlineCalls(f)
		}
		if err != nil {
			return fmt.Errorf("the models define %s in different ways, and it cannot be inlined: %w", f, err)
		}
		g.Inlined, i = append(g.Inlined, f.String()), -1
	}
	for _, f := range g.b.Functions() {
		if own[f.String()] == nil {
			g.copier.Function(g.a, f)
		}
	}
	for _, o := range g.b.Opsets() { // inlining may have added some
		if g.a.Opset(o.Domain) == 0 {
			g.a.SetOpset(o.Domain, o.Version)
		}
	}
	return nil
}

func sameFunction(a, b *graph.Function) bool {
	alone := func(f *graph.Function) *graph.Model {
		m := graph.New("", a.Body().Opset(""))
		new(graph.Copier).Function(m, f)
		return m
	}
	result, err := diff.Models(alone(a), alone(b), diff.Options{})
	return err == nil && result.Equal() && result.UnreadWeights == 0
}
