package cli

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// suggest prints a command line that the reader can paste.
func (a *app) suggest(title string, words []string) {
	a.out.Printf("%s\n  %s\n", console.Bold(title), strings.Join(lists.Map(words, console.ShellWord), " "))
}

// targetWords are the flags that name a target again.
func targetWords(t epcompat.Target) []string {
	words := []string{"--ep", t.String()}
	for _, flag := range [][2]string{{"--soc", t.SoC}, {"--ep-version", t.EPVersion}, {"--ort-version", t.ORTVersion}, {"--profile", t.Profile}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Options)) {
		words = append(words, "--ep-option", name+"="+t.Options[name])
	}
	return words
}

func (s *shapeFlags) words() (words []string) {
	for _, name := range slices.Sorted(maps.Keys(s.dims)) {
		words = append(words, "--dim", fmt.Sprint(name, "=", s.dims[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(s.shapes)) {
		sizes := lists.Map(s.shapes[name], func(size int64) string { return fmt.Sprint(size) })
		words = append(words, "--shape", name+"="+strings.Join(sizes, "x")) // PowerShell splits at commas
	}
	return words
}

// fitCommand returns the command line that tries a report's remedies, or nil if it has none for fit, or needs sizes first.
func (f *compatFlags) fitCommand(path string, target epcompat.Target, r *epcompat.Report) []string {
	kinds := map[string]bool{}
	for _, c := range slices.Concat(r.Causes, r.Hazards) {
		if c.Advice.Rule != "" {
			kinds[c.Advice.Allow] = true
		} else if c.Code == reason.DynamicShape {
			return nil
		}
	}
	if len(kinds) == 0 || len(target.Then) > 0 || target.EP == "" {
		return nil
	}
	words := slices.Concat([]string{"onnxtool", "fit", path}, targetWords(target), f.shapes.words())
	for _, source := range f.feed.sources {
		words = append(words, "--feed", source)
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		if kind != "" {
			words = append(words, "--allow", kind)
		}
	}
	return append(words, "-o", strings.TrimSuffix(path, filepath.Ext(path))+"."+r.Target.EP+".onnx")
}
