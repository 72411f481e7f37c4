package graph

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
	"github.com/onnxtool/onnxtool/internal/base/wire"
	"github.com/onnxtool/onnxtool/onnxpb"
)

// A saveJob writes one model. It drafts all files under temporary names, and
// then, under the folder's lock, gives the companions names that are free and
// renames the model. That one rename is the switch from the old files to the new.
type saveJob struct {
	model        *Model
	path         string
	inputs       []string // the paths of the models that it came from
	plan         *layout
	progress     progress
	madeExternal bool
	followers    []*saveJob // the models that read this one's data

	encoded *wire.Writer           // with the first choice of each name; nil if it must be made again
	drafts  map[string]*modelDraft // by the companions' names
	written *modelDraft
}

type modelDraft struct {
	*atomicfile.File
	size int64
}

func (j *saveJob) release() {
	for _, c := range j.plan.companions {
		c.release()
	}
	for _, draft := range j.drafts {
		draft.Discard()
	}
}

func (j *saveJob) at(name string) string {
	return filepath.Join(filepath.Dir(j.path), filepath.FromSlash(name))
}

// draft does the long work, before the lock is taken. It skips companions that are there already, as when a command is repeated.
func (j *saveJob) draft() error {
	for _, c := range j.plan.companions {
		if c.isOriginal(j.path, c.name) || c.isAt(j.path, c.name) {
			j.progress.advance(c.size)
		} else if err := j.draftCompanion(c); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(slices.Concat(j.plan.shards, j.plan.borrowed), func(s *shard) bool { return s.wantsChecksum }) {
		j.encoded = nil
	}
	_, err := j.draftModel()
	j.encoded, j.progress.report = nil, nil // no code of the caller's is to run under the lock
	return err
}

func (j *saveJob) draftCompanion(c *companion) (err error) {
	if c.draft == nil {
		c.draft, err = atomicfile.Prepare(j.path, j.progress.counting(c.write), j.at(c.candidate(j.path, 0)))
	}
	return err
}

// draftModel returns the model's own file, with the names that its companions have now.
func (j *saveJob) draftModel() (*modelDraft, error) {
	var names strings.Builder
	for _, c := range slices.Concat(j.plan.companions, j.plan.borrowedParts) {
		names.WriteString(c.name + "\x00")
	}
	for _, s := range j.plan.borrowed {
		names.WriteString(s.name + "\x00")
	}
	if draft := j.drafts[names.String()]; draft != nil {
		return draft, nil
	}
	encoded, before := j.encoded, j.progress.done
	if encoded == nil {
		encoded = j.plan.encode(j.model)
	}
	file, err := atomicfile.Prepare(j.path, j.progress.counting(func(w io.Writer) error { return writeAs(w, encoded, onnxpb.FormatOf(j.path)) }))
	if err != nil {
		return nil, err
	}
	draft := &modelDraft{file, j.progress.done - before}
	j.drafts[names.String()] = draft
	return draft, nil
}

func writeAs(w io.Writer, encoded *wire.Writer, format onnxpb.Format) error {
	if format == onnxpb.Binary {
		_, err := encoded.WriteTo(w)
		return err
	}
	text, err := marshal(encoded, format)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// commit puts the drafts of jobs in one folder in their places, all or none.
func commit(jobs []*saveJob) error {
	lock := atomicfile.Acquire(filepath.Dir(jobs[0].path))
	defer lock.Release()
	f := newFolder(jobs)
	if err := f.spareData(); err != nil {
		return err
	}
	f.clearLeftovers(lock)
	inPlay, err := f.nameCompanions(jobs)
	if err != nil {
		return err
	}
	lock.Note(inPlay...)
	defer lock.Note()
	if err := switchModels(jobs); err != nil {
		return err
	}
	used := map[string]bool{}
	for _, j := range jobs {
		j.moveHome()
		for _, c := range j.plan.companions {
			used[c.name] = true
		}
	}
	for _, name := range inPlay {
		if !used[name] {
			atomicfile.Remove(f.at(name))
		}
	}
	return nil
}

// nameCompanions returns the files that the jobs will make or may remove.
func (f *folder) nameCompanions(jobs []*saveJob) ([]string, error) {
	var created, superseded []string
	for _, j := range jobs {
		for _, c := range j.plan.companions {
			if err := f.name(c, j.path, func(name string) bool { return c.isOriginal(j.path, name) || c.isAt(j.path, name) }); err != nil {
				return nil, err
			} else if !c.present {
				created = append(created, c.name)
			}
		}
	}
	for _, name := range f.names {
		if c, taken := f.taken[strings.ToLower(name)]; (!taken || c != nil && c.home == name) && f.isSuperseded(name) {
			superseded = append(superseded, name)
		}
	}
	for _, j := range jobs {
		if len(j.plan.missing) > 0 && len(superseded) > 0 && !slices.ContainsFunc(j.inputs, f.isReplaced) {
			return nil, fmt.Errorf("%w: without %q, the result may not replace %s, which has its data; give it another name", ErrDataMissing, j.plan.missing[0], j.path)
		}
	}
	return append(created, superseded...), nil
}

// clearLeftovers removes what a save that was killed has left, unless it has become some model's data.
func (f *folder) clearLeftovers(lock *atomicfile.Lock) {
	isNeeded := func(name string) bool {
		_, taken := f.taken[strings.ToLower(name)]
		return taken || f.isNeeded(name)
	}
	for _, name := range lock.Noted() {
		if slices.Contains(f.names, name) && companionSuffix().MatchString(name) && !isNeeded(name) {
			atomicfile.Remove(f.at(name))
		}
	}
	lock.RemoveAbandoned(f.names, isNeeded)
}

func switchModels(jobs []*saveJob) (err error) {
	var placed []string
	defer func() {
		for i := 0; err != nil && i < len(placed); i++ {
			atomicfile.Remove(placed[i])
		}
	}()
	var models []*atomicfile.File
	for _, j := range jobs {
		for _, c := range j.plan.companions {
			if c.present {
				continue
			}
			if err := j.draftCompanion(c); err != nil {
				return err
			}
			if err := c.draft.CommitAs(j.at(c.name)); err != nil {
				return err
			}
			placed = append(placed, j.at(c.name))
		}
		if j.written, err = j.draftModel(); err != nil {
			return err
		}
		models = append(models, j.written.File)
	}
	return atomicfile.CommitAll(models...)
}

// moveHome switches a saved model to the names that the old one had. It
// copies, since a rename would leave the model without data for a moment, and
// Python's onnx refuses a file with two names. If that fails, as on a full
// disk, the model stays whole under the names that it has.
func (j *saveJob) moveHome() {
	away := slices.DeleteFunc(slices.Clone(j.plan.companions), func(c *companion) bool { return c.home == "" })
	if len(away) == 0 {
		return
	}
	for _, c := range away {
		copied, err := atomicfile.PrepareCopy(j.path, j.at(c.name))
		if err != nil {
			return
		}
		if c.draft = copied; copied.CommitAs(j.at(c.home)) != nil {
			return
		}
	}
	swap := func() {
		for _, c := range away {
			c.name, c.home = c.home, c.name
		}
	}
	swap()
	if rewriteModels(append([]*saveJob{j}, j.followers...)) != nil {
		swap()
	}
}

// rewriteModels switches all the models or none to the names that their companions have now.
func rewriteModels(jobs []*saveJob) error {
	drafts, files := make([]*modelDraft, len(jobs)), make([]*atomicfile.File, len(jobs))
	for i, j := range jobs {
		var err error
		if drafts[i], err = j.draftModel(); err != nil {
			return err
		}
		files[i] = drafts[i].File
	}
	if err := atomicfile.CommitAll(files...); err != nil {
		return err
	}
	for i, j := range jobs {
		j.written = drafts[i]
	}
	return nil
}
