package device

import (
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
)

type resolutionJSON struct {
	Device     string      `json:"device"`
	EP         *string     `json:"ep"`
	Available  []string    `json:"available_devices"`
	Warnings   []string    `json:"warnings"`
	Candidates []Candidate `json:"candidates"`
}

// MarshalJSON gives what `onnxtool resolve` prints.
func (r Resolution) MarshalJSON() ([]byte, error) { return document.Marshal(r.document()) }

func (r Resolution) document() resolutionJSON {
	ep := document.NullUnless(r.Target.EP != "", r.Target.EP)
	return resolutionJSON{r.Target.Device, ep, r.AvailableDevices, document.List(r.Warnings), document.List(r.Candidates)}
}

type candidateJSON struct {
	EP       string             `json:"ep"`
	Device   string             `json:"device"`
	Coverage *epcompat.Coverage `json:"coverage"`
	Reason   string             `json:"reason"`
	Hint     string             `json:"hint,omitempty"`
}

// MarshalJSON gives only the coverage of the report.
func (c Candidate) MarshalJSON() ([]byte, error) { return document.Marshal(c.document()) }

func (c Candidate) document() candidateJSON {
	j := candidateJSON{c.Target.EP, c.Target.Device, nil, c.Reason, c.Hint}
	if c.Report != nil {
		j.Coverage = new(c.Report.Coverage())
	}
	return j
}
