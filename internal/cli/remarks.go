package cli

import (
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/transform"
)

func (a *app) printRemarks(remarks []transform.Remark) {
	table := &console.Table{Indent: 2}
	for _, r := range remarks {
		table.Row(r.Op, console.Some(r.Nodes), r.Message)
	}
	a.out.Table(table)
}
