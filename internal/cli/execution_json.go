package cli

import (
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/jsonfile/document"
)

type targetJSON struct {
	EP         string            `json:"ep"`
	Device     string            `json:"device"`
	SoC        *string           `json:"soc"`
	EPVersion  string            `json:"ep_version"`
	ORTVersion string            `json:"ort_version"`
	Then       []string          `json:"then,omitempty"`
	Evidence   epcompat.Evidence `json:"evidence"`
}

func newTargetJSON(t epcompat.Target, evidence epcompat.Evidence) targetJSON {
	j := targetJSON{t.EP, t.Device, document.NullUnless(t.SoC != "", t.SoC), t.EPVersion, t.ORTVersion, nil, evidence}
	for _, next := range t.Then {
		j.Then = append(j.Then, next.String())
	}
	return j
}
