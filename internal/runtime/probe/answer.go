package probe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/replay"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// An Answer is what the real provider did with a case.
type Answer struct {
	Failure    string `json:"failure,omitempty"`  // the runtime's message, if the model did not load
	Fallback   string `json:"fallback,omitempty"` // the compiler's, if the provider then turns to the CPU
	Partitions int    `json:"partitions,omitempty"`
	// Taken and Left name the nodes of the case that went to the provider and to the CPU.
	Taken []string `json:"taken,omitempty"`
	Left  []string `json:"left,omitempty"`
	// Added counts the nodes on the CPU that the runtime made.
	Added int `json:"added_nodes,omitempty"`
	// None says that a judge cannot tell, so that the case is left out.
	None bool `json:"no_answer,omitempty"`
	// Cycles and Microseconds are the compiler's estimate for a network, of which all nodes on the CPU count as Added.
	Cycles       int64 `json:"cycles,omitempty"`
	Microseconds int64 `json:"microseconds,omitempty"`
}

func answerOf(p *session.Placement, provider string) Answer {
	a := Answer{Failure: p.Failure}
	for _, group := range p.Groups {
		taken := group.Provider == provider
		if taken {
			a.Partitions++
		}
		for _, n := range group.Nodes {
			switch own := n.Origin != nil && !n.Copy; {
			case own && taken:
				a.Taken = append(a.Taken, n.Origin.Name())
			case own:
				a.Left = append(a.Left, n.Origin.Name())
			case !taken:
				a.Added++
			}
		}
	}
	slices.Sort(a.Taken)
	slices.Sort(a.Left)
	return a
}

const thrownAtLoad = "Exception during initialization"

// invalid reports whether the runtime rejected the model itself, which says nothing about the provider.
func (a Answer) invalid() bool {
	return a.None || !strings.Contains(a.Failure, "nhwc") && containsAny(a.Failure,
		"InferenceError", "Type Error", "invalid model", thrownAtLoad,
		"is not a registered function/op", "under development", "Unsupported model IR")
}

// unplaced reports whether the load failed only because neither the provider nor the CPU took a node.
func (a Answer) unplaced() bool { return containsAny(a.Failure, "Could not find an implementation") }

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// disagreement says how a prediction differs from the answer, or returns "".
func (a Answer) disagreement(r *epcompat.Report) string {
	switch fails := r.Loads == epcompat.No; {
	case fails && a.Failure != "":
		return ""
	case fails:
		return "it loads, but the profile says: " + r.Causes[0].Message
	case a.Failure != "":
		return "it fails to load: " + a.Failure
	}
	switch fallsBack := slices.ContainsFunc(r.Causes, func(c epcompat.Cause) bool { return c.Code == replay.CompilerFallback }); {
	case fallsBack && a.Fallback != "":
		return ""
	case fallsBack:
		return "it compiles, but the profile says: " + r.Hazards[0].Message
	case a.Fallback != "":
		return "the compiler fails: " + a.Fallback
	}
	anyLeft := r.Verdict() != epcompat.Whole && r.Partitions <= 1
	for _, n := range r.Nodes {
		name := n.Node.Name()
		onCPU := n.Placement == epcompat.OnCPU
		anyLeft = anyLeft || onCPU
		switch taken, left := slices.Contains(a.Taken, name), slices.Contains(a.Left, name); {
		case left && !taken && !onCPU:
			return n.Node.Op() + " is left to the CPU, but the profile takes it"
		case taken && !left && onCPU && n.Becomes == nil:
			return fmt.Sprintf("%s is taken, but the profile says: %s", n.Node.Op(), n.Reason)
		case taken && n.Placement == epcompat.Unknown:
			return n.Node.Op() + " is taken, but the profile cannot tell"
		}
	}
	switch left := len(a.Left) + a.Added; {
	case r.Compiles && r.Partitions != a.Partitions:
		return fmt.Sprintf("there are %d partitions, not %d", a.Partitions, r.Partitions)
	case left == 0 && anyLeft:
		return "nothing is left to the CPU, but the profile says: " + r.Causes[0].Message
	case left > 0 && len(r.Causes) == 0:
		return fmt.Sprintf("%d nodes that the runtime makes are left to the CPU", left)
	}
	return ""
}
