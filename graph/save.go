package graph

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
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
	Alignment int64 // of each tensor in a data file; 0 means 64 KiB from 1 MiB on, 4096 from 4096 on, and else 64
	ShardSize int64 // the most bytes in a data file, unless one tensor has more; 0 means one file
	DryRun    bool  // report what would be written, and write nothing
	// ShareData makes the models of one SaveAll read the same data file, which is named after the
	// first, and holds equal tensors once. It implies WeightsExternal.
	ShareData bool
	// Progress, if set, is told how many bytes have been written.
	Progress func(done, total int64)
}

// Saved reports what Save wrote.
type Saved struct {
	Bytes     int64    // of all files; for a dry run in a text format, of the binary form
	DataFiles []string // the paths of its external data and compiled parts
	// MadeExternal is true if the weights were made external because the model would have reached 2 GiB.
	MadeExternal bool
	// Missing lists the files that the opened model lacked already. The saved model still names them.
	Missing []string
}

// Save writes the model in the serialisation that the extension names, with
// its external data and compiled parts beside it. The path may be the one that
// the model was opened from. At any moment, and with any number of writers,
// the files hold one whole model.
//
// External data goes to path + ".data", never to a place that the model names.
// A file is replaced or removed only if the replaced model reads it and no
// other in the folder does; otherwise the data gets a fresh name, such as
// path + ".1.data". Data that cannot be read gives ErrDataMissing or
// ErrDataRefused, but see Saved.Missing.
func (m *Model) Save(path string, options SaveOptions) (Saved, error) {
	saved, err := SaveAll([]Output{{m, path}}, options)
	if err != nil {
		return Saved{}, err
	}
	return saved[0], nil
}

// An Output is a model and the path to save it to.
type Output struct {
	Model *Model
	Path  string
}

// SaveAll saves models that belong together, such as the halves of one, in one
// folder. If it fails, it has written none. Progress counts them all.
// Models that read one compiled part go on reading one.
func SaveAll(outputs []Output, options SaveOptions) ([]Saved, error) {
	if err := checkRequest(outputs, options); err != nil || len(outputs) == 0 {
		return nil, err
	}
	var shared *layout
	var err error
	if options.ShareData {
		options.Weights = WeightsExternal
		if shared, err = planShared(outputs, options); err != nil {
			return nil, err
		}
	}
	jobs, total := make([]*saveJob, len(outputs)), int64(0)
	for i, output := range outputs {
		j, err := newSaveJob(output, options, shared)
		if err != nil {
			return nil, err
		}
		defer j.release()
		j.borrowParts(jobs[:i])
		jobs[i], total = j, total+j.plan.dataSize()+j.encoded.Size()
	}
	if options.ShareData {
		jobs[0].followers = jobs[1:]
	}
	if options.DryRun {
		err = rehearse(jobs)
	} else {
		err = write(jobs, progress{total: total, report: options.Progress})
	}
	if err != nil {
		return nil, err
	}
	saved := make([]Saved, len(jobs))
	for i, j := range jobs {
		saved[i] = Saved{Bytes: j.written.size + j.plan.dataSize(), MadeExternal: j.madeExternal, Missing: j.plan.missing}
		for _, c := range slices.Concat(j.plan.companions, j.plan.borrowedParts) {
			saved[i].DataFiles = append(saved[i].DataFiles, j.at(c.name))
		}
	}
	return saved, nil
}

func checkRequest(outputs []Output, options SaveOptions) error {
	if options.Threshold < 0 || options.Alignment < 0 || options.Alignment > 1<<30 || options.ShardSize < 0 {
		return errors.New("the threshold, alignment and shard size must not be negative, nor the alignment above 1 GiB")
	}
	for i, output := range outputs {
		folder, first := filepath.Dir(output.Path), filepath.Dir(outputs[0].Path)
		if folder != first && !sameFile(folder, first) {
			return fmt.Errorf("cannot write %s together with %s; name files in one folder", output.Path, outputs[0].Path)
		}
		if !options.DryRun && slices.ContainsFunc(outputs[:i], func(earlier Output) bool { return sameEntry(earlier.Path, output.Path) }) {
			return fmt.Errorf("cannot write two models to %s; give each its own name", output.Path)
		}
	}
	return nil
}

var errTooLarge = errors.New("the model's own file would reach 2 GiB, which other programs cannot read; lower the threshold for external data")

// storedTensors lists those that the model's file states, in its order.
func (m *Model) storedTensors() (tensors []*Tensor) {
	m.encode(func(t *Tensor) (storage, bool) {
		tensors = append(tensors, t)
		return storage{}, true // no elements are needed yet
	}, nil)
	return tensors
}

// newSaveJob puts the tensors where shared says, unless that is nil.
func newSaveJob(output Output, options SaveOptions, shared *layout) (*saveJob, error) {
	m := output.Model
	j := &saveJob{model: m, path: output.Path, drafts: map[string]*modelDraft{}}
	tensors, parts := m.storedTensors(), m.compiledFiles()
	j.addInput(m.source)
	for _, t := range tensors {
		j.addInput(t.source)
	}
	for _, part := range parts {
		j.addInput(part.source)
	}
	for {
		var err error
		if j.plan, err = m.planLayout(j.path, tensors, parts, options, shared); err != nil {
			return nil, err
		}
		if j.encoded = j.plan.encode(m); j.encoded.Size() <= maxMessageSize {
			return j, nil
		} else if options.Weights == WeightsExternal {
			return nil, errTooLarge
		}
		options.Weights, j.madeExternal = WeightsExternal, true
	}
}

func (j *saveJob) addInput(s *source) {
	if s.hasFolder() && !slices.Contains(j.inputs, s.path) {
		j.inputs = append(j.inputs, s.path)
	}
}

func write(jobs []*saveJob, shared progress) error {
	for _, j := range jobs {
		j.progress = shared
		if err := j.draft(); err != nil {
			return err
		}
		shared.done = j.progress.done
	}
	return commit(jobs)
}

// rehearse chooses the names that a save would, if all its weights were new.
func rehearse(jobs []*saveJob) error {
	f := newFolder(jobs)
	for _, j := range jobs {
		for _, c := range j.plan.companions {
			isAt := func(name string) bool { return c.isOriginal(j.path, name) || c.onlyName != "" && c.isAt(j.path, name) }
			if err := f.name(c, j.path, isAt); err != nil {
				return err
			}
			c.name = cmp.Or(c.home, c.name)
		}
		j.written = &modelDraft{size: j.encoded.Size()}
	}
	return f.spareData()
}
