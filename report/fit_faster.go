package report

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

func (p printer) printSpeedup(s *fit.Speedup, chain bool) {
	if s == nil {
		return
	}
	p.Printf("\n%s\n", console.Bold("Time"))
	if s.Chip == "" {
		p.Paragraph("  ", "Nothing was made faster, as the model has no time on the provider. `onnxtool compat` says why.")
		return
	}
	times := microseconds(s.Before) + ", and no rewrite is seen to save any"
	if s.After > s.Before {
		times = microseconds(s.After) + "; cliffs were removed that the prediction does not know"
	} else if s.After < s.Before {
		times = fmt.Sprintf("%s once it fits, %s now: %.2f times as fast", microseconds(s.Before), microseconds(s.After), s.Before/s.After)
	}
	if chain {
		times = "For one run of each model on the provider, " + times
	}
	p.Paragraph("  ", times+".")
	if s.Live {
		p.Paragraph("  ", "That is Qualcomm's own estimate for "+s.Chip+", and not measured on a chip.")
	} else {
		p.Paragraph("  ", "That is a prediction of Qualcomm's estimate for "+s.Chip+", so only sure gains were taken. "+
			"With ONNX Runtime and QNN installed, and without --no-compile, the compiler itself judges each step.")
	}
	if s.Unasked != "" {
		p.Paragraph("  The compiler gave no estimate: ", s.Unasked)
	}
	if len(s.Untried) > 0 {
		p.Paragraph("  --allow approximate: ", "may gain more, by "+strings.Join(s.Untried, ", "))
	}
}
