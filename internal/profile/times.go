package profile

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/internal/base/jsonfile"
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

	unread func() []jsonfile.Member // in place of Prices, in the tables of Target.Times; sorted
}

func (t *Times) find(scope string) jsonfile.Text {
	if t.unread == nil {
		return nil
	}
	scopes := t.unread()
	if i := sort.Search(len(scopes), func(i int) bool { return string(scopes[i].Name) >= scope }); i < len(scopes) && string(scopes[i].Name) == scope {
		return scopes[i].Value
	}
	return nil
}

// Has reports whether the table has prices for a scope.
func (t *Times) Has(scope string) bool {
	return t.Prices[scope] != nil || t.Prices == nil && t.find(scope) != nil
}

// Factors yields the prices of a scope by quantity, in any order.
func (t *Times) Factors(scope string) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		if t.Prices != nil {
			maps.All(t.Prices[scope])(yield)
			return
		}
		for name, factor := range t.find(scope).Members() {
			if !yield(string(name), factor.Float()) {
				return
			}
		}
	}
}

// builtInTimes are those of data/<ep>/times/<file>, which belong to the built-in profile of that name.
type builtInTimes struct {
	version string
	whole   func() ([]Times, error)
	unread  func() ([]Times, error) // without their Prices, of which one model needs few
}

func timesBeside(path string) *builtInTimes {
	read := func(file any) error {
		slash := strings.LastIndexByte(path, '/')
		data, err := builtIn.ReadFile(path[:slash] + "/times" + path[slash:])
		if err != nil {
			return nil //nolint:nilerr // most profiles have none
		}
		return jsonfile.Text(data).Decode(file)
	}
	return &builtInTimes{
		version: strings.TrimSuffix(path[strings.LastIndexAny(path, "/-")+1:], ".json"),
		whole: sync.OnceValues(func() ([]Times, error) {
			var f File
			err := read(&f)
			return f.Times, err
		}),
		unread: sync.OnceValues(func() (all []Times, err error) {
			var f struct {
				File
				Times []struct {
					Times
					Prices jsonfile.Text `json:"prices"`
				} `json:"times"`
			}
			err = read(&f)
			for _, table := range f.Times {
				table.unread = sync.OnceValue(func() []jsonfile.Member { return scopesOf(table.Prices) })
				all = append(all, table.Times)
			}
			return all, err
		}),
	}
}

func scopesOf(prices jsonfile.Text) []jsonfile.Member {
	scopes := make([]jsonfile.Member, 0, bytes.Count(prices, []byte("{")))
	for name, factors := range prices.Members() {
		scopes = append(scopes, jsonfile.Member{Name: name, Value: factors})
	}
	slices.SortFunc(scopes, func(a, b jsonfile.Member) int { return bytes.Compare(a.Name, b.Name) })
	return scopes
}

// AllTimes returns the profile's times for every chip. The caller must not change them.
func (t *Target) AllTimes() ([]Times, error) {
	if t.profile.Times != nil || t.profile.times == nil {
		return t.profile.Times, nil
	}
	return t.profile.times.whole()
}

func (t *Target) unreadTimes() ([]Times, error) {
	if t.profile.Times != nil || t.profile.times == nil {
		return t.profile.Times, nil
	}
	return t.profile.times.unread()
}

// TimesVersion returns the version of the provider whose estimates the times were fitted to.
func (t *Target) TimesVersion() string {
	if t.profile.Times != nil || t.profile.times == nil {
		return t.EPVersion
	}
	return t.profile.times.version
}

// HasTimes reports whether any chip has a table.
func (t *Target) HasTimes() bool {
	all, _ := t.unreadTimes()
	return len(all) > 0
}

// Times returns the table of the target's chip, or else the first of its generation, and then those that it is like.
// It returns none if the generation has none. Their prices are to be read with Has and Factors.
func (t *Target) Times() ([]*Times, error) {
	all, err := t.unreadTimes()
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
