//go:build !linux

package ort

import "os"

func widen(*os.File) {}
