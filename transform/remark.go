package transform

import "github.com/onnxtool/onnxtool/internal/pass/opset"

// A Remark says the same of some nodes of one operator.
type Remark struct {
	Op      string   `json:"op_type"`
	Message string   `json:"message"`
	Nodes   []string `json:"nodes"` // paths in the model as it was, such as "#12"
}

func groupRemarks(single []opset.Remark) (groups []Remark) {
	places := map[[2]string]int{}
	for _, r := range single {
		key := [2]string{r.Op, r.Text}
		if _, ok := places[key]; !ok {
			places[key], groups = len(groups), append(groups, Remark{Op: r.Op, Message: r.Text})
		}
		groups[places[key]].Nodes = append(groups[places[key]].Nodes, r.Node)
	}
	return groups
}
