package profile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// qnnRecord is the key under which QNN's provider says in a model's metadata what it has compiled for.
const qnnRecord = "ep_compatibility_info.QNNExecutionProvider"

// firstModernArch is the generation from which no binary of an earlier one runs.
const firstModernArch = 73

// A Build is a chip that a model was compiled for. Either name may be empty.
type Build struct{ Generation, Chip string }

func (b Build) String() string {
	if b.Generation != "" && b.Chip != "" {
		return fmt.Sprintf("%s (%s)", b.Chip, b.Generation)
	}
	return b.Chip + b.Generation
}

// Builds returns the chips of the target's provider that a model says it was compiled for.
func (t *Target) Builds(m *graph.Model) (builds []Build) {
	i := slices.IndexFunc(m.Metadata(), func(p graph.Property) bool { return p.Key == qnnRecord })
	if i < 0 || t.EP != "qnn" {
		return nil
	}
	archs, chips := parseRecord(m.Metadata()[i].Value)
	for k, arch := range archs {
		var b Build
		if arch > 0 {
			b.Generation = "v" + strconv.Itoa(arch)
		}
		if k < len(chips) && chips[k] > 0 {
			b.Chip = "chip " + strconv.Itoa(chips[k])
			if generation, chip, found := t.profile.findChip(strconv.Itoa(chips[k])); found && chip.ID == chips[k] {
				b = Build{generation, chip.Name}
			}
		}
		if b != (Build{}) {
			builds = append(builds, b)
		}
	}
	return builds
}

// parseRecord reads "v2:BACKEND:SDK:API:ARCHS:CHIPS:MEMORIES:DRIVER", whose lists have commas and 0 for what
// was not stated, or the older "BACKEND:SDK:API:FORMAT:ARCH:DRIVER".
func parseRecord(record string) (archs, chips []int) {
	numbers := func(list string) (all []int) {
		for text := range strings.SplitSeq(list, ",") {
			number, _ := strconv.Atoi(text) // 0 is not known
			all = append(all, number)
		}
		return all
	}
	switch fields := strings.Split(record, ":"); {
	case len(fields) == 8 && fields[0] == "v2":
		return numbers(fields[4]), numbers(fields[5])
	case len(fields) == 6 && !strings.HasPrefix(fields[0], "v"):
		return numbers(fields[4]), nil
	}
	return nil, nil
}

// MendRecord puts the target's generation into the record of a model that was just compiled for it.
// Off a chip, the versions that write the older form put v68 there, whichever chip they compile for.
func (t *Target) MendRecord(m *graph.Model) {
	metadata := m.Metadata()
	for i, p := range metadata {
		if fields := strings.Split(p.Value, ":"); p.Key == qnnRecord && len(fields) == 6 && t.SoC != "" {
			fields[4] = strings.TrimPrefix(t.SoC, "v")
			metadata[i].Value = strings.Join(fields, ":")
			m.SetMetadata(metadata)
		}
	}
}

// judgeSDK returns why the provider cannot read the binary of an EPContext node, or nil.
func (t *Target) judgeSDK(n *graph.Node) *Reason {
	made := strings.TrimPrefix(ops.String(n, "ep_sdk_version"), "v")
	if t.sdk == "" || sameRelease(made, t.sdk) || CompareVersions(made, t.sdk) < 0 {
		return nil
	}
	return reason.New(reason.CompiledFor, nil, "it was compiled by SDK %s, and %s %s has the older %s, which cannot read it", made, t.EP, t.EPVersion, t.sdk).
		WithRemedy("ship a newer provider, or compile its source again with this one")
}

// judgeBuilds follows the provider's own test: a binary runs on its generation, and on later
// ones, though not as well, unless v73 lies between. The results are empty if all is well, or nothing is known.
func (t *Target) judgeBuilds(m *graph.Model) (fatal *Reason, hazards []Reason) {
	arch := func(generation string) int {
		number, _ := strconv.Atoi(strings.TrimPrefix(generation, "v"))
		return number
	}
	builds, here := t.Builds(m), arch(t.SoC)
	if len(builds) == 0 || here == 0 || slices.ContainsFunc(builds, func(b Build) bool { return arch(b.Generation) == here || b.Generation == "" }) {
		return nil, nil
	}
	remedy := "compile its source again, with `onnxtool compile --ep qnn --soc " + t.Chip.Name + "`"
	for _, b := range builds {
		if made := arch(b.Generation); made < here && (made >= firstModernArch || here < firstModernArch) {
			return nil, []Reason{*reason.New(reason.CompiledFor, nil, "it was compiled for %s; the provider accepts that on %s, but advises against it", b, t.SoC).WithRemedy(remedy)}
		}
	}
	return reason.New(reason.CompiledFor, nil, "it was compiled for %s, and does not load on a chip of %s", builds[0], t.SoC).WithRemedy(remedy), nil
}
