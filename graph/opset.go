package graph

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/wire"
)

// An Opset is the version of an operator domain that a model or function imports.
type Opset struct {
	Domain  string // "" for ai.onnx
	Version int
}

type opsetImport struct {
	Opset
	encoded wire.Fields
}

// Opsets returns the imports in file order.
func (m *Model) Opsets() []Opset { return listOpsets(m.opsets) }

// Opset returns the imported version of a domain, or 0.
func (m *Model) Opset(domain string) int { return findOpset(m.opsets, domain) }

// SetOpset imports a domain without converting any node. Version 0 drops the import.
func (m *Model) SetOpset(domain string, version int) { m.opsets = withOpset(m.opsets, domain, version) }

func canonicalDomain(domain string) string {
	if domain == longDefaultDomain {
		return ""
	}
	return domain
}

const longDefaultDomain = "ai.onnx"

func listOpsets(imports []opsetImport) []Opset {
	opsets := make([]Opset, len(imports))
	for i, entry := range imports {
		opsets[i] = entry.Opset
	}
	return opsets
}

func findOpset(imports []opsetImport, domain string) int {
	domain = canonicalDomain(domain)
	for i := len(imports) - 1; i >= 0; i-- { // the last of several wins, as in ONNX Runtime
		if imports[i].Domain == domain {
			return imports[i].Version
		}
	}
	return 0
}

func withOpset(imports []opsetImport, domain string, version int) []opsetImport {
	domain = canonicalDomain(domain)
	imports = slices.Clone(imports)
	if version == 0 {
		return slices.DeleteFunc(imports, func(entry opsetImport) bool { return entry.Domain == domain })
	}
	if !slices.ContainsFunc(imports, func(entry opsetImport) bool { return entry.Domain == domain }) {
		imports = append(imports, opsetImport{Opset{Domain: domain}, wire.Fields{}.WithString(opsetDomain, domain)})
	}
	for i, entry := range imports {
		if entry.Domain == domain {
			imports[i] = opsetImport{Opset{domain, version}, entry.encoded.WithInt(opsetVersion, int64(version))}
		}
	}
	return imports
}
