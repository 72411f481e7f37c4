package profile

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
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

	unread func() map[string]string // the text of each scope, in place of Prices, in the tables of Target.Times
}

func (t *Times) find(scope string) string {
	if t.unread == nil {
		return ""
	}
	return t.unread()[scope]
}

// Has reports whether the table has prices for a scope.
func (t *Times) Has(scope string) bool {
	return t.Prices[scope] != nil || t.Prices == nil && t.find(scope) != ""
}

// Factors yields the prices of a scope by quantity, in any order.
func (t *Times) Factors(scope string) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		if t.Prices != nil {
			maps.All(t.Prices[scope])(yield)
			return
		}
		for name, factor := range gjson.Parse(t.find(scope)).ForEach {
			if !yield(name.Str, factor.Num) {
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
	tables := sync.OnceValue(func() []gjson.Result {
		slash := strings.LastIndexByte(path, '/')
		data, _ := builtIn.ReadFile(path[:slash] + "/times" + path[slash:]) // most profiles have none
		return gjson.Get(string(data), "times").Array()
	})
	decoded := func(decode func(text string, table *Times) error) func() ([]Times, error) {
		return sync.OnceValues(func() ([]Times, error) {
			all := make([]Times, len(tables()))
			for i, table := range tables() {
				if err := decode(table.Raw, &all[i]); err != nil {
					return nil, err
				}
			}
			return all, nil
		})
	}
	return &builtInTimes{
		version: strings.TrimSuffix(path[strings.LastIndexAny(path, "/-")+1:], ".json"),
		whole:   decoded(func(text string, table *Times) error { return json.Unmarshal([]byte(text), table) }),
		unread: decoded(func(text string, table *Times) error {
			prices, err := decodeExcept(text, "prices", table)
			table.unread = sync.OnceValue(func() map[string]string { return scopesOf(prices) })
			return err
		}),
	}
}

func scopesOf(prices gjson.Result) map[string]string {
	scopes := make(map[string]string, strings.Count(prices.Raw, "{"))
	for scope, factors := range prices.ForEach {
		scopes[scope.Str] = factors.Raw
	}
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
