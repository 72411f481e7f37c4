// Package ortgo serves programs that infer with github.com/yalue/onnxruntime_go.
// It puts the right provider for a model into their session options, lists a
// model's inputs and outputs without loading it, and converts tensors both ways.
//
// It needs cgo and ONNX Runtime 1.31 or later, as that binding does.
package ortgo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
)

const getRuntime = `install one with pip install "onnxruntime>=1.31", or name its library in live.Config.Library`

// A Runtime is the process's ONNX Runtime, and what it can run on.
type Runtime struct {
	// Host may be changed before Configure, for example to leave a provider out.
	Host device.Host

	installation live.Installation
}

// Open finds the runtime and its plugins as package live does, and initialises
// the binding's environment with it, unless the program has done so. Providers
// are tried in a child process, so one that crashes is only left out.
func Open(ctx context.Context, config live.Config) (*Runtime, error) {
	installation, err := live.Find(config)
	if errors.Is(err, live.ErrNotFound) && config.Library == "" && os.Getenv("ONNXTOOL_ORT_LIB") == "" {
		// The root module's advice names a flag, and a release that the binding refuses.
		return nil, fmt.Errorf("%w: none is in a Python environment on PATH or among the system's libraries; %s", live.ErrNotFound, getRuntime)
	} else if err != nil {
		return nil, err
	}
	r := &Runtime{installation: installation}
	if r.Host, err = live.Host(ctx, config); err != nil {
		return nil, err
	}
	if ort.IsInitialized() {
		return r, nil
	}
	ort.SetSharedLibraryPath(installation.Library)
	if err := ort.InitializeEnvironment(); err != nil {
		return nil, fmt.Errorf("starting ONNX Runtime %s, where the binding needs 1.31 or later: %w; %s", r.Host.ORTVersion, err, getRuntime)
	}
	return r, ort.DisableTelemetry()
}

// Configure chooses a provider for the model at path, by how much of it each
// takes, and adds it to the options. It ignores request.Model.
func (r *Runtime) Configure(options *ort.SessionOptions, path string, request device.Request) (*device.Resolution, error) {
	m, err := graph.Open(path)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	request.Model = m
	resolution, err := device.Resolve(r.Host, request)
	if err != nil {
		return resolution, err
	}
	target := resolution.Target
	if _, err := target.WithDefaults(); errors.Is(err, epcompat.ErrName) {
		target.SoC = "" // the host's chip is newer than the profile
	}
	return resolution, r.Apply(options, target)
}

// Apply adds a target's providers to the options, in order.
func (r *Runtime) Apply(options *ort.SessionOptions, target epcompat.Target) error {
	if target.EP == "" {
		return fmt.Errorf("no provider can use the %s; see the resolution's warnings", target.Device)
	}
	providers, err := r.installation.Providers(target)
	if err != nil {
		return err
	}
	for _, p := range providers {
		if err := add(options, p); err != nil {
			return fmt.Errorf("adding the provider %s: %w", p.Name, err)
		}
	}
	return nil
}

func add(options *ort.SessionOptions, p live.Provider) error {
	if p.Plugin != "" {
		return addPlugin(options, p)
	}
	switch p.Name {
	case "cuda":
		return withSettings(ort.NewCUDAProviderOptions, p.Options, options.AppendExecutionProviderCUDA)
	case "tensorrt":
		return withSettings(ort.NewTensorRTProviderOptions, p.Options, options.AppendExecutionProviderTensorRT)
	case "openvino":
		return options.AppendExecutionProviderOpenVINO(p.Options)
	case "dml":
		// DirectML refuses to run with memory patterns.
		return errors.Join(options.SetMemPattern(false), options.AppendExecutionProviderDirectML(0))
	}
	return options.AppendExecutionProvider(p.FullName, p.Options)
}

func addPlugin(options *ort.SessionOptions, p live.Provider) error {
	offered := func() ([]ort.EpDevice, error) {
		devices, err := ort.GetEpDevices()
		return slices.DeleteFunc(devices, func(d ort.EpDevice) bool {
			return !strings.EqualFold(d.EpName(), p.FullName) && !strings.EqualFold(d.EpName(), p.Name)
		}), err
	}
	devices, err := offered()
	if err == nil && len(devices) == 0 {
		if err = ort.RegisterExecutionProviderLibrary(p.FullName, p.Plugin); err == nil {
			devices, err = offered()
		}
	}
	if err != nil {
		return err
	}
	if len(devices) == 0 {
		return fmt.Errorf("%w: its plugin offers no device", live.ErrUnavailable)
	}
	// The binding does not tell a device's type, so the settings select it.
	return options.AppendExecutionProviderV2(devices[:1], p.Options)
}

type providerOptions interface {
	Update(map[string]string) error
	Destroy() error
}

func withSettings[T providerOptions](create func() (T, error), settings map[string]string, add func(T) error) error {
	options, err := create()
	if err != nil {
		return err
	}
	if err = options.Update(settings); err == nil {
		err = add(options)
	}
	return errors.Join(err, options.Destroy())
}
