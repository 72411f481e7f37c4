package profile

import "slices"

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
