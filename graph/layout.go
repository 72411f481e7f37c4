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

	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	defaultThreshold = 1024
	pageSize         = 4096
	cacheLine        = 64
	largeTensor      = 64 << 10 // from here on, aligning to a page wastes little
	maxKeptGap       = 64 << 10 // the widest padding that writers leave
)

// A layout says which tensors change their storage in a save, and where they go.
type layout struct {
	shards  []*shard
	ranges  map[*Tensor]*dataRange // nil for a tensor that moves inline
	missing []string
}

// A shard is one data file.
type shard struct {
	name          string
	size          int64
	ranges        []*dataRange
	wantsChecksum bool
	checksum      string
}

type dataRange struct {
	tensor *Tensor
	shard  *shard
	offset int64
}

func (m *Model) planLayout(modelName string, tensors []*Tensor, options SaveOptions) (*layout, error) {
	plan := &layout{ranges: map[*Tensor]*dataRange{}}
	threshold := cmp.Or(options.Threshold, defaultThreshold)
	anyExternal, err := plan.checkExternal(tensors, options)
	if err != nil || len(plan.missing) > 0 {
		return plan, err
	}
	anyExternal = anyExternal || m.source != nil && len(m.source.external) > 0 // an edit may have replaced them all
	var outside []*Tensor
	for _, t := range tensors {
		large := t.elem != tensorvalue.String && t.ByteSize() >= threshold
		switch {
		case options.Weights == WeightsExternal && large,
			options.Weights == WeightsAsIs && (t.external || anyExternal && large && t.source == nil):
			outside = append(outside, t)
		case t.external:
			plan.ranges[t] = nil
		}
	}
	plan.assign(outside, options)
	for i, s := range plan.shards {
		s.name = modelName + ".data"
		if len(plan.shards) > 1 {
			s.name = shardName(modelName, i+1, len(plan.shards))
		}
	}
	return plan, nil
}

// checkExternal lets data be missing only if nothing has to move.
func (l *layout) checkExternal(tensors []*Tensor, options SaveOptions) (anyExternal bool, err error) {
	var firstMissing error
	found, listed := false, map[string]bool{}
	for _, t := range tensors {
		where, external := t.External()
		if !external {
			continue
		}
		switch _, err := t.packedReader(); {
		case err == nil:
			found = true
		case !errors.Is(err, ErrDataMissing):
			return false, fmt.Errorf("tensor %q: %w", t.name, err)
		case !listed[where.Location]:
			listed[where.Location] = true
			l.missing, firstMissing = append(l.missing, where.Location), cmp.Or(firstMissing, err)
		}
	}
	if firstMissing != nil && (found || options.Weights != WeightsAsIs) {
		return false, firstMissing
	}
	return found, nil
}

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
	alignment := cmp.Or(options.Alignment, cacheLine)
	if options.Alignment == 0 && size >= largeTensor {
		alignment = pageSize
	}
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

func (l *layout) place(t *Tensor) (storage, bool) {
	r, moved := l.ranges[t]
	if r == nil {
		return storage{}, moved
	}
	entries := []Property{{Key: "location"}}
	if t.external {
		entries = properties(t.kept, tensorExternal)
	}
	set := func(key, value string, needed bool) {
		found := false
		for i := range entries {
			if entries[i].Key == key {
				entries[i].Value, found = value, true
			}
		}
		if needed && !found {
			entries = append(entries, Property{key, value})
		}
	}
	alone := t.external && len(r.shard.ranges) == 1 && r.offset == 0
	set("location", r.shard.name, true)
	set("offset", strconv.FormatInt(r.offset, 10), !t.external || r.offset > 0)
	set("length", strconv.FormatInt(t.ByteSize(), 10), !alone)
	set("checksum", r.shard.checksum, false)
	return storage{entries}, true
}

func (s *shard) write(w io.Writer) error {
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
	s.checksum = hex.EncodeToString(hash.Sum(nil))
	return nil
}
