package ort

import "github.com/onnxtool/onnxtool/internal/runtime/ort/native"

// What both processes know is declared, and documented, in package native.
type (
	Device    = native.Device
	Group     = native.Group
	Info      = native.Info
	Kind      = native.Kind
	Level     = native.Level
	Libraries = native.Libraries
	Model     = native.Model
	Node      = native.Node
	Options   = native.Options
	Provider  = native.Provider
)

// The kinds of value, and the optimization levels.
const (
	None, Tensor, Sequence, Map     = native.None, native.Tensor, native.Sequence, native.Map
	LevelAll, LevelNone, LevelBasic = native.LevelAll, native.LevelNone, native.LevelBasic
)

// What is known of providers by name.
var (
	ShortName      = native.ShortName
	PluginName     = native.PluginName
	InstallCommand = native.InstallCommand
)
