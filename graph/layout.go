package graph

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/internal/base/wire"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	defaultThreshold = 1024
	cacheLine        = 64
	pageSize         = 4096
	mappingUnit      = 64 << 10 // on Windows
	largeTensor      = 1 << 20  // from here on, aligning to that wastes little
	maxKeptGap       = 64 << 10 // the widest padding that writers leave
)

// A layout says which tensors change their storage in a save, and where they and the compiled parts go.
type layout struct {
	shards     []*shard
	ranges     map[*Tensor]*dataRange // nil for a tensor that moves inline
	parts      map[*Attribute]*companion
	companions []*companion // the shards, then the parts
	borrowed   []*shard     // those that the model reads, and another of the same save writes
	// borrowedParts are likewise the compiled parts that another writes.
	borrowedParts []*companion
	absent
}

// A shard is one data file.
type shard struct {
	companion
	ranges        []*dataRange
	wantsChecksum bool
	checksum      string
}

type dataRange struct {
	tensor *Tensor
	shard  *shard
	offset int64
}

func (m *Model) planLayout(path string, tensors []*Tensor, parts []CompiledPart, options SaveOptions, shared *layout) (*layout, error) {
	plan := &layout{ranges: map[*Tensor]*dataRange{}, parts: map[*Attribute]*companion{}, absent: absent{path: path}}
	anyExternal, err := plan.checkExternal(tensors, options)
	if err != nil {
		return nil, err
	}
	if shared != nil {
		plan.adopt(shared)
	} else if len(plan.unmoved) == 0 {
		// An edit may have replaced all external tensors.
		plan.addTensors(tensors, anyExternal || m.source != nil && len(m.source.external) > 0, options)
	}
	if err := plan.addParts(parts); err != nil {
		return nil, err
	}
	for _, c := range plan.companions {
		c.name = c.candidate(path, 0)
	}
	return plan, nil
}

func (l *layout) addTensors(tensors []*Tensor, anyExternal bool, options SaveOptions) {
	threshold := cmp.Or(options.Threshold, defaultThreshold)
	var outside []*Tensor
	for _, t := range tensors {
		large := t.elem != tensorvalue.String && t.ByteSize() >= threshold
		switch {
		case options.Weights == WeightsExternal && large,
			options.Weights == WeightsAsIs && (t.external || anyExternal && large && t.source == nil):
			outside = append(outside, t)
		case t.external:
			l.ranges[t] = nil
		}
	}
	l.assign(outside, options)
	for i, s := range l.shards {
		s.suffix, s.write = shardSuffix(i+1, len(l.shards)), s.writeRanges
		l.companions = append(l.companions, &s.companion)
	}
}

// addParts makes one companion of each file, also if files from several folders have one name.
func (l *layout) addParts(parts []CompiledPart) error {
	for _, part := range parts {
		content, err := part.Content()
		if err != nil {
			if err := l.keep(part.attribute.rest().source, part.Location, 0, err); err != nil {
				return fmt.Errorf("the compiled part of an EPContext node: %w", err)
			}
			continue
		}
		l.parts[part.attribute] = l.addPart(part, content)
		if err := l.addWeightsOf(l.parts[part.attribute]); err != nil {
			return fmt.Errorf("the weights of the compiled part %q: %w", part.Location, err)
		}
	}
	return nil
}

func (l *layout) addPart(part CompiledPart, content *io.SectionReader) *companion {
	c := &companion{part: part, size: content.Size(), suffix: partSuffix(len(l.companions)-len(l.shards)+1, part.Location)}
	if i := slices.IndexFunc(l.companions, c.isSamePart); i >= 0 {
		return l.companions[i]
	}
	c.write = func(w io.Writer) error { return copyAll(w, io.NewSectionReader(content, 0, c.size)) }
	l.companions = append(l.companions, c)
	return c
}

// addWeightsOf adds the file that goes with a part by its name alone, if there is one.
func (l *layout) addWeightsOf(c *companion) error {
	weights := CompiledPart{Location: weightsBeside(c.part.Location), source: c.part.source}
	if weights.Location == "" {
		return nil
	}
	content, err := weights.Content()
	if err == nil {
		c.onlyName = pairedName(c.part, l.path)
		l.addPart(weights, content).onlyName = weightsBeside(c.onlyName)
	} else if !errors.Is(err, ErrDataMissing) {
		return err
	}
	return nil
}

func (l *layout) dataSize() (size int64) {
	for _, c := range l.companions {
		size += c.size
	}
	return size
}

func (l *layout) encode(m *Model) *wire.Writer { return m.encode(l.place, l.parts) }

// assign keeps the order, sharing and offsets of data that was external
// already, so that an unchanged model gives the same files.
func (l *layout) assign(tensors []*Tensor, options SaveOptions) {
	type origin struct {
		source       *source
		location     string
		offset, size int64
	}
	origins := make(map[*Tensor]origin, len(tensors))
	for _, t := range tensors {
		if where, external := t.External(); external {
			origins[t] = origin{t.source, where.Location, where.Offset, t.ByteSize()}
		}
	}
	slices.SortStableFunc(tensors, func(a, b *Tensor) int {
		switch {
		case a.external && !b.external:
			return -1
		case b.external && !a.external:
			return 1
		}
		return cmp.Or(cmp.Compare(origins[a].location, origins[b].location), cmp.Compare(origins[a].offset, origins[b].offset))
	})
	shared := map[origin]*dataRange{}
	for _, t := range tensors {
		from, wanted := origins[t], int64(-1)
		if l.ranges[t] != nil {
			continue
		}
		if t.external && options.Weights == WeightsAsIs && options.Alignment == 0 {
			wanted = from.offset
		}
		if !t.external || shared[from] == nil {
			shared[from] = l.append(t, wanted, options)
		}
		l.ranges[t] = shared[from]
		if where, _ := t.External(); where.Checksum != "" {
			l.ranges[t].shard.wantsChecksum = true
		}
	}
}

func (l *layout) append(t *Tensor, wantedOffset int64, options SaveOptions) *dataRange {
	if len(l.shards) == 0 {
		l.shards = []*shard{{}}
	}
	s, size := l.shards[len(l.shards)-1], t.ByteSize()
	alignment := cmp.Or(options.Alignment, defaultAlignment(size))
	offset := (s.size + alignment - 1) / alignment * alignment
	if wantedOffset >= s.size && wantedOffset-s.size < maxKeptGap {
		offset = wantedOffset
	}
	if options.ShardSize > 0 && s.size > 0 && offset+size > options.ShardSize {
		s, offset = &shard{}, 0
		l.shards = append(l.shards, s)
	}
	r := &dataRange{t, s, offset}
	s.ranges, s.size = append(s.ranges, r), offset+size
	return r
}

// defaultAlignment lets a runtime map each tensor that fills a page.
func defaultAlignment(size int64) int64 {
	switch {
	case size >= largeTensor:
		return mappingUnit
	case size >= pageSize:
		return pageSize
	}
	return cacheLine
}

func (l *layout) place(t *Tensor) (storage, bool) {
	r, moved := l.ranges[t]
	if r == nil {
		return storage{}, moved
	}
	var entries []Property
	set := func(key string, needed bool) {
		if value := r.entry(key); needed && value != "" && !slices.ContainsFunc(entries, func(p Property) bool { return p.Key == key }) {
			entries = append(entries, Property{key, value})
		}
	}
	// The old keys keep their order. Any but these four describe the old file, as do ONNX Runtime's prepacked weights, or stop it from loading.
	for _, old := range properties(t.kept, tensorExternal) {
		set(old.Key, t.external)
	}
	alone := t.external && len(r.shard.ranges) == 1 && r.offset == 0
	set("location", true)
	set("offset", !t.external || r.offset > 0)
	set("length", !alone)
	return storage{entries}, true
}

func (r *dataRange) entry(key string) string {
	switch key {
	case "location":
		return r.shard.name
	case "offset":
		return strconv.FormatInt(r.offset, 10)
	case "length":
		return strconv.FormatInt(r.tensor.ByteSize(), 10)
	case "checksum":
		return r.shard.checksum
	}
	return ""
}

func (s *shard) writeRanges(w io.Writer) error {
	hash := sha1.New()
	if s.wantsChecksum {
		w = io.MultiWriter(w, hash)
	}
	end := int64(0)
	for _, r := range s.ranges {
		if _, err := w.Write(make([]byte, r.offset-end)); err != nil {
			return err
		}
		size, err := r.tensor.WriteTo(w)
		if err != nil {
			return fmt.Errorf("tensor %q: %w", r.tensor.name, err)
		}
		end = r.offset + size
	}
	if s.wantsChecksum {
		s.checksum = hex.EncodeToString(hash.Sum(nil))
	}
	return nil
}
