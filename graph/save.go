package graph

import (
	"errors"
	"math"
	"path/filepath"
)

// maxMessageSize is the most that other protobuf readers accept.
const maxMessageSize = math.MaxInt32

// Weights says where a saved model keeps its large tensors.
type Weights int

// The places for weights.
const (
	// WeightsAsIs keeps external tensors external, and inline ones inline. New
	// large tensors are external if any other is, or was when the model was opened.
	WeightsAsIs Weights = iota
	// WeightsInline puts all tensors in the model's file.
	WeightsInline
	// WeightsExternal puts large tensors in data files.
	WeightsExternal
)

// SaveOptions control Save. The zero value keeps the model as it is.
type SaveOptions struct {
	Weights   Weights
	Threshold int64 // the fewest bytes of a tensor that is made external; 0 means 1024
	Alignment int64 // of each tensor in a data file; 0 means 4096 for large tensors and 64 for others
	ShardSize int64 // the most bytes in a data file, unless one tensor has more; 0 means one file
	DryRun    bool  // report what would be written, and write nothing
	// Progress, if set, is told how many bytes have been written.
	Progress func(done, total int64)
}

// Saved reports what Save wrote.
type Saved struct {
	Bytes     int64    // of all files; for a dry run in a text format, of the binary form
	DataFiles []string // paths
	// MadeExternal is true if the weights were made external because the model would have reached 2 GiB.
	MadeExternal bool
	// Missing lists data files that were not found. The saved model still names them.
	Missing []string
}

// Save writes the model in the serialisation that the extension names.
// External data is copied to path + ".data", never to a place that the model
// names. The path may be the one that the model was opened from: at any moment
// the files hold either the whole old model or the whole new one. Under any
// other path, it refuses to overwrite that model's data files. Numbered shards
// that only the replaced model had are removed.
func (m *Model) Save(path string, options SaveOptions) (Saved, error) {
	if options.Threshold < 0 || options.Alignment < 0 || options.Alignment > 1<<30 || options.ShardSize < 0 {
		return Saved{}, errors.New("the threshold, alignment and shard size must not be negative, nor the alignment above 1 GiB")
	}
	var tensors []*Tensor
	m.encode(func(t *Tensor) (storage, bool) {
		tensors = append(tensors, t)
		return storage{}, true // no elements are needed yet
	})
	saved, err := m.save(path, tensors, options)
	if errors.Is(err, errTooLarge) && options.Weights != WeightsExternal {
		options.Weights = WeightsExternal
		saved, err = m.save(path, tensors, options)
		saved.MadeExternal = err == nil
	}
	return saved, err
}

var errTooLarge = errors.New("the model's own file would reach 2 GiB, which other programs cannot read; lower the threshold for external data")

func (m *Model) save(path string, tensors []*Tensor, options SaveOptions) (Saved, error) {
	plan, err := m.planLayout(filepath.Base(path), tensors, options)
	if err != nil {
		return Saved{}, err
	}
	encoded := m.encode(plan.place)
	if encoded.Size() > maxMessageSize {
		return Saved{}, errTooLarge
	}
	saved := Saved{Bytes: encoded.Size(), Missing: plan.missing}
	for _, s := range plan.shards {
		saved.Bytes += s.size
		saved.DataFiles = append(saved.DataFiles, filepath.Join(filepath.Dir(path), s.name))
	}
	if err := m.spareSources(path, saved.DataFiles, tensors); err != nil {
		return Saved{}, err
	}
	if options.DryRun {
		return saved, nil
	}
	job := saveJob{model: m, path: path, plan: plan, progress: progress{total: saved.Bytes, report: options.Progress}}
	replaces := exists(path)
	if err = job.run(encoded, saved.DataFiles); err == nil && replaces && len(plan.missing) == 0 {
		m.removeOldShards(path, saved.DataFiles)
	}
	saved.Bytes = job.written
	return saved, err
}
