package decoder

import (
	"encoding/json"

	"github.com/onnxtool/onnxtool/fit"
)

type resultJSON struct {
	Manifest Manifest     `json:"manifest"`
	Dropped  []string     `json:"dropped_outputs"`
	Fitted   []fittedJSON `json:"fitted"`
}

type fittedJSON struct {
	File   string      `json:"file"`
	Result *fit.Result `json:"result"`
}

// MarshalJSON gives what `onnxtool decoder` prints of the result.
func (r Result) MarshalJSON() ([]byte, error) { return json.Marshal(r.document()) }

func (r Result) document() resultJSON {
	d := resultJSON{r.Manifest, append([]string{}, r.Dropped...), []fittedJSON{}}
	for _, file := range r.Files() {
		if fitted := r.Fitted[file]; fitted != nil {
			d.Fitted = append(d.Fitted, fittedJSON{file, fitted})
		}
	}
	return d
}
