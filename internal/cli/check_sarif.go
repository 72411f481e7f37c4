package cli

import (
	"cmp"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/report"
)

const formatSARIF = "sarif"

// writeSARIF writes one log for all the models, also those that cannot be read.
func (f *checkFlags) writeSARIF(a *app, paths []string) error {
	var files []report.CheckedFile
	var highest exitStatus
	for _, path := range paths {
		file := f.checkFile(path)
		files = append(files, file)
		if file.Err == nil {
			file.Err = a.writeJSON(checkDocument{newHeader(path), document.List(file.Findings)})
		}
		highest = max(highest, exitStatus(a.report(path, cmp.Or(file.Err, f.verdict(file.Findings)))))
	}
	if err := report.CheckSARIF(a.out, toolVersion(), files...); err != nil {
		return err
	}
	return highest
}

func (f *checkFlags) checkFile(path string) report.CheckedFile {
	m, err := graph.Open(path)
	if err != nil {
		return report.CheckedFile{Path: path, Err: err}
	}
	defer m.Close()
	findings, err := f.findings(m)
	return report.CheckedFile{Path: path, Findings: findings, Err: err}
}
