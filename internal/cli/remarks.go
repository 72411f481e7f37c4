package cli

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/internal/console"
	"github.com/onnxtool/onnxtool/transform"
)

type nodeRemark struct {
	Op      string   `json:"op_type"`
	Message string   `json:"message"`
	Nodes   []string `json:"nodes"`
}

func nodeRemarks(remarks []transform.Remark) []nodeRemark {
	list := make([]nodeRemark, len(remarks))
	for i, r := range remarks {
		list[i] = nodeRemark(r)
	}
	return list
}

func (a *app) printRemarks(remarks []nodeRemark) {
	table := &console.Table{Indent: 2}
	for _, r := range remarks {
		table.Row(r.Op, someNodes(r.Nodes), r.Message)
	}
	a.out.Table(table)
}

func someNodes(paths []string) string {
	if len(paths) <= 2 {
		return strings.Join(paths, " and ")
	}
	return fmt.Sprintf("%s and %s more", paths[0], console.Number(len(paths)-1))
}
