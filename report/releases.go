package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/runtime/ort/release"
)

func shipsWithRuntime(t epcompat.Target) bool { return t.EPVersion == t.ORTVersion }

// releaseWords says which ONNX Runtime the answers are for: the commonest release, and then the providers of each other one.
func releaseWords(reports ...*epcompat.Report) string {
	if differInVersion(reports) && !slices.ContainsFunc(reports, func(r *epcompat.Report) bool { return !shipsWithRuntime(r.Target) }) {
		return "Each version is that of ONNX Runtime."
	}
	providers := map[string][]string{}
	for _, r := range reports {
		t := r.Target
		name, assumed := t.EP, release.Of(t.ORTVersion).String()
		if slices.ContainsFunc(reports, func(o *epcompat.Report) bool { return o.Target.EP == t.EP && o.Target.EPVersion != t.EPVersion }) {
			name += " " + t.EPVersion
		}
		if t.ORTVersion != "" && !slices.Contains(providers[assumed], name) {
			providers[assumed] = append(providers[assumed], name)
		}
	}
	if len(providers) == 0 {
		return ""
	}
	versions := slices.SortedFunc(maps.Keys(providers), profile.CompareVersions)
	usual := slices.MaxFunc(versions, func(a, b string) int { return cmp.Compare(len(providers[a]), len(providers[b])) })
	words := "For ONNX Runtime " + usual
	for _, version := range versions {
		if version != usual {
			words += "; " + version + " for " + strings.Join(providers[version], ", ")
		}
	}
	return words + "."
}

func (p printer) printReleases(reports ...*epcompat.Report) {
	if words := releaseWords(reports...); words != "" {
		p.Printf("\n")
		p.Paragraph("", words)
	}
}
