package decoder

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// staleFiles names the graphs of the pair in a folder that the files of a new one do not replace.
func staleFiles(folder string, files []string) []string {
	old, err := ReadManifest(folder)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(old.Files(), func(file string) bool { return slices.Contains(files, file) })
}

// removeGraphs also removes the data that no other model in the folder reads. What cannot be removed does no harm, and stays.
func removeGraphs(folder string, files []string) {
	data := map[string]bool{}
	for _, file := range files {
		if locations, err := dataOf(filepath.Join(folder, file)); err == nil && os.Remove(filepath.Join(folder, file)) == nil {
			for _, location := range locations {
				data[location] = true
			}
		}
	}
	entries, err := os.ReadDir(folder)
	if len(data) == 0 || err != nil {
		return
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".onnx" {
			locations, _ := dataOf(filepath.Join(folder, entry.Name())) // no model, no data
			for _, location := range locations {
				delete(data, location)
			}
		}
	}
	for _, entry := range entries {
		if data[entry.Name()] && filepath.Ext(entry.Name()) == ".data" {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

func dataOf(path string) (locations []string, err error) {
	m, err := graph.Open(path)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	for g := range m.Graphs() {
		for v := range g.Values() {
			if t := query.Stored(v); t != nil {
				if external, is := t.External(); is {
					locations = append(locations, filepath.Clean(external.Location))
				}
			}
		}
	}
	return locations, nil
}
