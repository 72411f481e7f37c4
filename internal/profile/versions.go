package profile

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Versions lists those of the target's provider and device that have a built-in profile, oldest first.
// It passes over all up to after, which may be empty.
func (t *Target) Versions(after string) (versions []string) {
	for _, file := range slices.Backward(builtInFiles(t.EP)) {
		if CompareVersions(file.version, after) <= 0 || file.device != "" && file.device != t.Device {
			continue
		}
		if p, err := file.read(); err == nil && slices.Contains(p.Devices, t.Device) {
			versions = append(versions, p.EPVersion)
		}
	}
	return versions
}

// ShipsWithRuntime reports whether the provider is part of ONNX Runtime, and so has its version.
func (t *Target) ShipsWithRuntime() bool { return t.EPVersion == t.profile.ORTVersion }

// CompareVersions orders versions such as "1.9" and "1.24.1" by their numbers.
func CompareVersions(a, b string) int { return slices.Compare(versionNumbers(a), versionNumbers(b)) }

// sameVersion reports whether asked, such as "2.7", names the version have, such as "2.7.0".
func sameVersion(have, asked string) bool { return sameNumbers(have, asked, math.MaxInt) }

// sameRelease overlooks patches, as 1.24.4 beside 1.24.1.
func sameRelease(have, asked string) bool { return sameNumbers(have, asked, 2) }

func sameNumbers(have, asked string, most int) bool {
	a, b := versionNumbers(have), versionNumbers(asked)
	common := min(len(a), len(b), most)
	return slices.Equal(a[:common], b[:common])
}

// versionNumbers stops at a suffix, as in "1.25.0rc1" or "1.25.0.dev20260101".
func versionNumbers(version string) []int {
	var numbers []int
	for part := range strings.SplitSeq(bareVersion(version), ".") {
		suffix := strings.TrimLeft(part, "0123456789")
		n, err := strconv.Atoi(strings.TrimSuffix(part, suffix))
		if err == nil {
			numbers = append(numbers, n)
		}
		if err != nil || suffix != "" {
			break
		}
	}
	return numbers
}

func bareVersion(version string) string { return strings.TrimLeft(strings.TrimSpace(version), "vV") }

// isVersion tells one version, of so many numbers at least, from a list or a range.
func isVersion(text string, numbers int) bool {
	_, upTo, _ := strings.Cut(text, "-")
	return len(versionNumbers(text)) >= numbers && !strings.ContainsAny(text, ",; ") && len(versionNumbers(upTo)) < 2
}
