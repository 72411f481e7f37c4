package graph

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/onnxtool/onnxtool/internal/atomicfile"
	"github.com/onnxtool/onnxtool/internal/wire"
	"github.com/onnxtool/onnxtool/onnxpb"
)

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
