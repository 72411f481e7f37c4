package profile

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

func FuzzMembers(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` { "a" : 1 , "b":[{"c":"}"},2] } `, `{"a|b":{"m":"say \"x\", \\"},"z":"{:,"}`, `{"a":"`, `}"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, object []byte) {
		got := maps.Collect(members(object))
		var want map[string]json.RawMessage
		if json.Unmarshal(object, &want) != nil {
			return
		}
		for name := range got {
			if strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || r > '~' }) {
				return
			}
		}
		if !maps.EqualFunc(got, want, func(a []byte, b json.RawMessage) bool { return string(a) == string(b) }) {
			t.Errorf("members(%s) = %q, want %q", object, got, want)
		}
	})
}
