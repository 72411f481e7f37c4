package graph

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxtool/onnxtool/internal/atomicfile"
	"github.com/onnxtool/onnxtool/internal/wire"
	"github.com/onnxtool/onnxtool/onnxpb"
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

type saveJob struct {
	model    *Model
	path     string
	plan     *layout
	progress progress
	written  int64
	files    []*atomicfile.File // to be removed unless committed
}

func (j *saveJob) run(encoded *wire.Writer, dataPaths []string) error {
	defer func() {
		for _, file := range j.files {
			file.Discard()
		}
	}()
	for i, s := range j.plan.shards {
		if _, err := j.prepare(dataPaths[i], s.write); err != nil {
			return err
		}
		if s.wantsChecksum {
			encoded = nil
		}
	}
	data := j.files
	if encoded == nil {
		encoded = j.model.encode(j.plan.place)
	}
	model, err := j.prepareModel(encoded)
	if err != nil {
		return err
	}
	j.written = j.progress.done
	if exists(j.path) && slices.ContainsFunc(dataPaths, exists) {
		return j.replaceTogether(model, data)
	}
	return commit(append(slices.Clone(data), model))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func commit(files []*atomicfile.File) error {
	for _, file := range files {
		if err := file.Commit(); err != nil {
			return err
		}
	}
	return nil
}

// replaceTogether replaces a model and its data, which no one rename can do.
// An interim model, which reads the data under its temporary names, holds the
// place while the data files change.
func (j *saveJob) replaceTogether(model *atomicfile.File, data []*atomicfile.File) error {
	var links []*atomicfile.File
	for i, file := range data {
		link, err := file.Link()
		if err != nil { // no hard links on this file system
			return commit(append(slices.Clone(data), model))
		}
		links, j.files = append(links, link), append(j.files, link)
		j.plan.shards[i].name = link.TemporaryName()
	}
	j.progress.report = nil
	interim, err := j.prepareModel(j.model.encode(j.plan.place))
	if err != nil {
		return err
	}
	for _, link := range links {
		link.Keep()
	}
	if err := interim.Commit(); err != nil {
		return err
	}
	if err := commit(append(slices.Clone(data), model)); err != nil {
		j.files = slices.DeleteFunc(j.files, func(file *atomicfile.File) bool { return slices.Contains(links, file) })
		return fmt.Errorf("%w; the model was saved, with its data in %s", err, links[0].TemporaryName())
	}
	return nil
}

func (j *saveJob) prepareModel(encoded *wire.Writer) (*atomicfile.File, error) {
	return j.prepare(j.path, func(w io.Writer) error {
		format := onnxpb.FormatOf(j.path)
		if format == onnxpb.Binary {
			_, err := encoded.WriteTo(w)
			return err
		}
		text, err := marshal(encoded, format)
		if err == nil {
			_, err = w.Write(text)
		}
		return err
	})
}

func (j *saveJob) prepare(path string, write func(io.Writer) error) (*atomicfile.File, error) {
	file, err := atomicfile.Prepare(path, func(w io.Writer) error {
		j.progress.out = w
		return write(&j.progress)
	})
	if err == nil {
		j.files = append(j.files, file)
	}
	return file, err
}

// progress counts the bytes that pass through it.
type progress struct {
	out         io.Writer
	done, total int64
	report      func(done, total int64)
	buffer      []byte
}

func (p *progress) Write(data []byte) (int, error) {
	size, err := p.out.Write(data)
	p.done += int64(size)
	if p.report != nil {
		p.report(p.done, max(p.done, p.total))
	}
	return size, err
}

// ReadFrom lets io.Copy use one large buffer for all tensors.
func (p *progress) ReadFrom(r io.Reader) (int64, error) {
	if p.buffer == nil {
		p.buffer = make([]byte, 512<<10)
	}
	return io.CopyBuffer(struct{ io.Writer }{p}, r, p.buffer)
}
