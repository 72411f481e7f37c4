package cli

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/internal/console"
	"github.com/onnxtool/onnxtool/transform"
)

func (a *app) printRemarks(remarks []transform.Remark) {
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
