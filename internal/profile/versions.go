package profile

import "slices"

// Versions lists those of the target's provider and device that have a built-in profile, oldest first.
// It passes over all up to after, which may be empty.
func (t *Target) Versions(after string) (versions []string) {
	profiles, _ := builtInProfiles(t.EP, t.Device)
	for _, p := range slices.Backward(profiles) {
		if CompareVersions(p.EPVersion, after) > 0 && slices.Contains(p.Devices, t.Device) {
			versions = append(versions, p.EPVersion)
		}
	}
	return versions
}

// ShipsWithRuntime reports whether the provider is part of ONNX Runtime, and so has its version.
func (t *Target) ShipsWithRuntime() bool { return t.EPVersion == t.profile.ORTVersion }
