package check

import "github.com/onnxtool/onnxtool/internal/base/jsonfile/document"

type findingJSON struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Where    string   `json:"where"`
	Node     string   `json:"node,omitempty"`
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy"`
}

// MarshalJSON gives an entry of "findings" in `onnxtool check`.
func (f Finding) MarshalJSON() ([]byte, error) { return document.Marshal(f.document()) }

func (f Finding) document() findingJSON {
	j := findingJSON{f.Code, f.Severity, f.Where, "", f.Message, f.Remedy}
	if f.Node != nil {
		j.Node = f.Node.Path()
	}
	return j
}
