package main

import "testing"

func TestPythonVersion(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3":                             "1.2.3",
		"v1.2.3+dirty":                       "1.2.3+dirty",
		"v1.2.3-rc.1":                        "1.2.3rc1",
		"v1.2.3-beta2":                       "1.2.3b2",
		"v0.0.0-20260102030405-0123456789ab": "0.0.0.dev20260102030405+g0123456789ab",
		"v1.2.4-0.20260102030405-0123456789ab+dirty": "1.2.4.dev20260102030405+g0123456789ab.dirty",
		"v1.2.3-rc.1.0.20260102030405-0123456789ab":  "1.2.3rc1.post20260102030405+g0123456789ab",
		"1.2.3":          "",
		"v1.2.3-nightly": "",
	} {
		if got, err := pythonVersion(version); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", version, got, err, want)
		}
	}
}
