package device

import (
	"slices"
	"sync"

	"github.com/onnxtool/onnxtool/internal/profile"
)

// Hardware lists this machine's devices, the most preferred first. It asks the
// operating system once, and needs no ONNX Runtime.
func Hardware() []Device { return slices.Clone(hardware()) }

var hardware = sync.OnceValue(func() []Device { return ranked(detect()) })

func ranked(devices []Device) []Device {
	kinds := profile.Devices()
	slices.SortStableFunc(devices, func(a, b Device) int { return slices.Index(kinds, a.Type) - slices.Index(kinds, b.Type) })
	return devices
}
