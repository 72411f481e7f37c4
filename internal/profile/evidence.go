package profile

import "slices"

// How a profile knows what it says.
const (
	Measured   = "measured"   // checked against the real provider
	Documented = "documented" // read in its source or manual
	Estimated  = "estimated"  // a closed compiler decides, or what is known comes from another target
)

// Weakest returns the evidence for an answer that rests on both. Either may be empty.
func Weakest(a, b string) string {
	order := []string{Measured, Documented, Estimated}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// changesVerdicts reports whether a file says anything for which the profile that it extends cannot vouch.
func (f *File) changesVerdicts() bool {
	return f.EPVersion != "" || f.ORTVersion != "" || f.Traits != nil || f.Every != nil ||
		f.SoCs != nil || f.Variants != nil || f.Fusions != nil || len(f.Ops)+len(f.Options) > 0 || f.amends()
}

// otherRelease reports whether the query is about a release that the profile was not made from.
// What is read in a provider's source holds for any runtime, and what is measured only for the one that ran.
func (t *Target) otherRelease(q Query) bool {
	return q.EPVersion != "" && !sameVersion(t.EPVersion, q.EPVersion) ||
		t.Evidence == Measured && !sameRelease(t.profile.ORTVersion, t.ORTVersion)
}
