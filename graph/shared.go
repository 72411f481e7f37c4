package graph

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// planShared lays out the tensors of several models in one set of data files.
func planShared(outputs []Output, options SaveOptions) (*layout, error) {
	var all []*Tensor
	readers := map[*Tensor]int{}
	for _, output := range outputs {
		for _, t := range output.Model.storedTensors() {
			if readers[t]++; readers[t] == 1 {
				all = append(all, t)
			}
		}
	}
	// Models of one origin hold the very same tensors, which need no reading. Only the others can have twins.
	twins, err := findTwins(slices.DeleteFunc(slices.Clone(all), func(t *Tensor) bool { return readers[t] > 1 }))
	if err != nil {
		return nil, err
	}
	shared := &layout{ranges: map[*Tensor]*dataRange{}}
	shared.addTensors(slices.DeleteFunc(all, func(t *Tensor) bool { return twins[t] != nil }), true, options)
	for t, first := range twins {
		if r := shared.ranges[first]; r != nil || t.external {
			shared.ranges[t] = r
		}
	}
	return shared, nil
}

// findTwins maps each tensor that has the bytes of an earlier one to the first such.
func findTwins(tensors []*Tensor) (map[*Tensor]*Tensor, error) {
	ofSize := map[int64]int{}
	for _, t := range tensors {
		ofSize[t.ByteSize()]++
	}
	twins, firsts := map[*Tensor]*Tensor{}, map[string]*Tensor{}
	for _, t := range tensors {
		if t.elem == tensorvalue.String || ofSize[t.ByteSize()] < 2 {
			continue
		}
		hash := sha256.New()
		if _, err := t.WriteTo(hash); err != nil {
			return nil, fmt.Errorf("tensor %q: %w", t.name, err)
		}
		if sum := string(hash.Sum(nil)); firsts[sum] == nil {
			firsts[sum] = t
		} else {
			twins[t] = firsts[sum]
		}
	}
	return twins, nil
}

// adopt puts the tensors where shared has them. The first layout to do so writes the files.
func (l *layout) adopt(shared *layout) {
	l.ranges, l.shards, l.companions, l.borrowed = shared.ranges, shared.shards, shared.companions, shared.borrowed
	if len(shared.shards) > 0 {
		shared.borrowed, shared.shards, shared.companions = shared.shards, nil, nil
	}
}

// borrowParts leaves each compiled part that an earlier job reads too for that one to write.
func (j *saveJob) borrowParts(earlier []*saveJob) {
	for _, writer := range earlier {
		for _, theirs := range writer.plan.companions {
			i := slices.IndexFunc(j.plan.companions, theirs.isSameFile)
			if i < 0 {
				continue
			}
			for a, c := range j.plan.parts {
				if c == j.plan.companions[i] {
					j.plan.parts[a] = theirs
				}
			}
			j.plan.companions, j.plan.borrowedParts = slices.Delete(j.plan.companions, i, i+1), append(j.plan.borrowedParts, theirs)
			j.encoded = j.plan.encode(j.model)
			if !slices.Contains(writer.followers, j) {
				writer.followers = append(writer.followers, j)
			}
		}
	}
}

// isSameFile reports whether two models have their compiled parts from one file, and are free to rename it.
func (c *companion) isSameFile(other *companion) bool {
	return c.part.Location != "" && c.part.Location == other.part.Location && c.onlyName+other.onlyName == "" &&
		sameFile(filepath.Dir(c.part.source.path), filepath.Dir(other.part.source.path))
}
