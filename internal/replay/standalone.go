package replay

import (
	"github.com/onnxtool/onnxtool/internal/profile"
)

// placeStandalone serves a backend that is no part of ONNX Runtime. It sees the
// file as it is, and has nothing to fall back on.
func (r *Replayer) placeStandalone(backend *profile.Target) *Result {
	editor := r.editClone(false)
	result := &Result{Editor: editor, Providers: []*profile.Target{backend}}
	for n := range editor.Model.Graph().AllNodes() {
		switch d := backend.ClaimNode(n, editor.Facts); d.Verdict {
		case profile.Accepted:
			*result.Of(n) = Assignment{Provider: backend, Hazards: d.Hazards}
		case profile.Refused:
			*result.Of(n) = Assignment{Refusal: &d.Reason}
			result.fail(n, d.Reason)
		default:
			*result.Of(n) = Assignment{Refusal: &d.Reason, Unsure: true}
		}
	}
	return result
}
