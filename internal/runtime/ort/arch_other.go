//go:build !windows

package ort

import "runtime"

func libraryArch() string { return runtime.GOARCH }
