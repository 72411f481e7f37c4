package profile

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Times are the prices of work on one chip, fitted to the estimates of its compiler.
type Times struct {
	Chip string `json:"chip"`
	// Like names an earlier entry, on whose prices those of this one are factors.
	Like      string  `json:"like,omitempty"`
	Source    string  `json:"source,omitempty"`
	Megahertz float64 `json:"megahertz"`
	Memory    int64   `json:"memory"` // the chip's own, in bytes
	// Prices holds factors by scope and quantity. Those that apply to a piece of work multiply to its cycles.
	Prices map[string]map[string]float64 `json:"prices"`
}

// builtInTimes decodes data/<ep>/times/<file>, the times of the built-in profile of that name, when they are first needed.
func builtInTimes(path string) func() ([]Times, error) {
	return sync.OnceValues(func() ([]Times, error) {
		slash := strings.LastIndexByte(path, '/')
		data, err := builtIn.ReadFile(path[:slash] + "/times" + path[slash:])
		if err != nil {
			return nil, nil //nolint:nilerr // most profiles have none
		}
		var f File
		err = json.Unmarshal(data, &f)
		return f.Times, err
	})
}

// AllTimes returns the profile's times for every chip. The caller must not change them.
func (t *Target) AllTimes() ([]Times, error) {
	if t.profile.Times != nil || t.profile.times == nil {
		return t.profile.Times, nil
	}
	return t.profile.times()
}

// Times returns the table of the target's chip, or else the first of its generation, and then those that it is like.
// It returns none if the generation has none.
func (t *Target) Times() ([]*Times, error) {
	all, err := t.AllTimes()
	at := slices.IndexFunc(all, func(times Times) bool { return t.Chip.answersTo(times.Chip) })
	if at < 0 {
		at = slices.IndexFunc(all, func(times Times) bool {
			generation, _, _ := t.profile.findChip(times.Chip)
			return generation == t.SoC
		})
	}
	var tables []*Times
	for at >= 0 {
		like := all[at].Like
		tables = append(tables, &all[at])
		at = slices.IndexFunc(all[:at], func(times Times) bool { return times.Chip == like })
	}
	return tables, err
}

func (c *checker) times(all []Times) {
	const largest = 1e12 // no product of prices overflows
	var earlier []string
	for i, times := range all {
		field := fmt.Sprintf("times[%d]", i)
		if len(c.whole.SoCs) > 0 {
			c.oneOf(field+".chip", "chip", times.Chip, c.whole.socNames()[len(c.whole.SoCs):]...)
		}
		if times.Like != "" && !slices.Contains(earlier, times.Like) {
			c.fail(field+".like", "%q is not the chip of an earlier entry", times.Like)
		}
		if times.Megahertz < 1 || times.Memory <= 0 {
			c.fail(field, "needs megahertz and memory, both 1 or more")
		}
		for _, scope := range slices.Sorted(maps.Keys(times.Prices)) {
			if slices.ContainsFunc(slices.Collect(maps.Values(times.Prices[scope])), func(price float64) bool { return price <= 0 || price > largest }) {
				c.fail(field+".prices."+scope, "a price must be above 0, and at most %g", largest)
			}
		}
		earlier = append(earlier, times.Chip)
	}
}
