package dynamic

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// The bounds of the search for sizes that are written in: those to try for one
// dim, the settings of all to infer, and those to keep.
const maxCandidates, maxSettings, maxReadings = 16, 256, 6

// readings returns old with a size for each dim that was open in name only, as after a
// tool has renamed an input's axis and nothing else. There may be several, likeliest first.
func readings(m *graph.Model, old map[string]int64) (found []map[string]int64, err error) {
	setting, open := maps.Clone(old), []string(nil)
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if old[name] == 0 {
			open = append(open, name)
			delete(setting, name)
		}
	}
	if len(open) == 0 {
		return []map[string]int64{old}, nil
	}
	symbolic, err := inferAt(m, maps.Clone(setting))
	if err != nil {
		return nil, err
	}
	budget := maxSettings
	runsAt := func(setting map[string]int64) bool {
		budget--
		table, err := inferAt(m, setting)
		return err == nil && len(failures(table, symbolic)) == 0
	}
	var settle func(rest []string)
	settle = func(rest []string) {
		if len(rest) > 0 {
			for _, size := range candidatesFor(symbolic, rest[0]) {
				if setting[rest[0]] = size; budget > 0 && len(found) < maxReadings {
					settle(rest[1:])
				}
			}
		} else if runsAt(setting) {
			reading := maps.Clone(setting)
			for _, name := range open {
				size := setting[name]
				runsWith := func(other int64) bool { return other > 1 && runsAt(with(setting, name, other)) }
				if evidentSize(symbolic, name) != size && slices.ContainsFunc([]int64{2 * size, 3 * size, size / 2}, runsWith) {
					reading[name] = 0
				}
			}
			if found = append(found, reading); maps.Equal(reading, old) {
				budget = 0 // the dims are truly open
			}
		}
	}
	if settle(open); found == nil {
		found = append(found, old)
	}
	return found, nil
}

func with(setting map[string]int64, name string, size int64) map[string]int64 {
	setting = maps.Clone(setting)
	setting[name] = size
	return setting
}

// evidentSize returns the size that the model gives a dim without failing at others, or 0:
// in an output that is declared by its name, or as the length of all a recurrent layer's sequences.
func evidentSize(table *facts.Table, name string) int64 {
	for _, v := range table.Model().Graph().Outputs() {
		declared, f := v.Type().Shape, table.Of(v)
		if axis := slices.Index(declared, graph.Named(name)); axis >= 0 && f.Rank() == len(declared) && f.Dims[axis].IsInt() {
			size, _ := f.Dims[axis].Int()
			return size
		}
	}
	for _, n := range query.Nodes(table.Model(), isRecurrent) {
		lengths, _ := table.Ints(n.Input(lengthsSlot))
		if len(lengths) > 0 && ops.AllAre(lengths, lengths[0]) && table.Of(n.Input(0)).Dim(timeAxis(n)) == sym.Name(name) {
			return lengths[0]
		}
	}
	return 0
}

// candidatesFor lists the sizes that the model may have been exported at, likeliest first.
func candidatesFor(table *facts.Table, name string) (list []int64) {
	dim, place := sym.Name(name), placeOf(table.Model(), name)
	likely, alike, possible := []sym.Expr{sym.Int(evidentSize(table, name))}, []sym.Expr{}, []sym.Expr{}
	for _, n := range slices.Backward(inOrder(table.Model().Graph())) { // a model tends to end in the order that it began in
		for _, t := range tiesOf(table, n) {
			if dims := t.dims(table); slices.Contains(dims, dim) {
				likely = append(likely, slices.DeleteFunc(dims, func(d sym.Expr) bool { return t.broadcasts && d.Is(1) })...)
			}
		}
		if !n.Is("Reshape", "Expand", "Split") {
			continue
		}
		count, written := table.Of(n.Input(0)).Count(), table.Of(n.Input(1)).Elements
		if rest, alone := count.Eval(map[string]int64{name: 1}); alone && !count.IsInt() && n.Is("Reshape") {
			likely = append(likely, sym.FloorDiv(sym.Product(written...), sym.Int(rest)))
		}
		if len(written) == place.rank {
			alike = append(alike, written[place.axis])
		}
		possible = append(append(possible, written...), sym.Sum(written...))
	}
	for _, d := range slices.Concat(likely, alike, []sym.Expr{one}, possible) {
		if size, _ := d.Int(); size > 0 && len(list) < maxCandidates && !slices.Contains(list, size) {
			list = append(list, size)
		}
	}
	return list
}
