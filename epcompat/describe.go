package epcompat

import "github.com/onnxtool/onnxtool/internal/profile"

// A Description says in words what a target takes. The wording may change.
type Description struct {
	Target   Target // with its defaults filled in
	Evidence Evidence
	Source   string // where the profile's facts come from
	// Every holds for all operators.
	Every Support
	Ops   []Support
	// Fusions are patterns that the provider takes as a whole.
	Fusions  []Support
	Warnings []string
}

// Support says when a target takes one operator or pattern.
type Support struct {
	Op         string   `json:"op,omitempty"`         // "Op" or "domain::Op", or a phrase for a pattern
	Conditions []string `json:"conditions,omitempty"` // without which it falls back to the CPU
	ToLoad     []string `json:"to_load,omitempty"`    // without which the model does not load
	Hazards    []string `json:"hazards,omitempty"`
}

// Describe returns what the target's first provider takes, operator by operator.
func Describe(target Target) (*Description, error) {
	providers, err := target.providers()
	if err != nil {
		return nil, err
	}
	first := providers[0]
	words, err := first.Describe()
	if err != nil {
		return nil, err
	}
	d := &Description{
		Target: target.resolved(providers), Evidence: Evidence(first.Evidence), Source: first.Source,
		Every: supportOf(words.Every), Warnings: first.Warnings,
	}
	for _, op := range words.Ops {
		d.Ops = append(d.Ops, supportOf(op))
	}
	for _, fusion := range words.Fusions {
		d.Fusions = append(d.Fusions, supportOf(fusion))
	}
	return d, nil
}

func supportOf(op profile.OpDescription) Support {
	s := Support{Op: op.Op, Conditions: op.Conditions, ToLoad: op.ToLoad}
	for _, hazard := range op.Hazards {
		s.Hazards = append(s.Hazards, hazard.Message)
	}
	return s
}
