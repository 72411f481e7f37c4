//go:build !linux && !darwin && !windows

package device

func detect() []Device { return []Device{{Type: CPU}} }
