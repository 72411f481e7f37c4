package device

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/jsonfile"
	"github.com/onnxtool/onnxtool/internal/profile"
)

const hostFileVersion = 1

type hostFile struct {
	Version    *int           `json:"schema_version"`
	Devices    []deviceJSON   `json:"devices"`
	Providers  []providerJSON `json:"eps"`
	ORTVersion *string        `json:"ort_version"`
}

type deviceJSON struct {
	Type   string `json:"type"`
	Vendor string `json:"vendor"`
	SoC    string `json:"soc"`
	Name   string `json:"name,omitempty"`
}

type providerJSON struct {
	Name     string   `json:"name"`
	Version  string   `json:"version"`
	Devices  []string `json:"devices"`
	Built    *bool    `json:"built"`
	Runnable *bool    `json:"runnable"`
	Reason   string   `json:"reason,omitempty"`
}

// MarshalJSON writes the host file that ReadHost reads.
func (h Host) MarshalJSON() ([]byte, error) {
	file := hostFile{Version: new(hostFileVersion), Devices: []deviceJSON{}, Providers: []providerJSON{}}
	if h.ORTVersion != "" {
		file.ORTVersion = &h.ORTVersion
	}
	for _, d := range h.Devices {
		file.Devices = append(file.Devices, deviceJSON(d))
	}
	for _, p := range h.Providers {
		file.Providers = append(file.Providers, providerJSON{p.Name, p.Version, append([]string{}, p.Devices...), &p.Built, &p.Runnable, p.Reason})
	}
	return json.Marshal(file)
}

// ReadHost reads a host file, such as `onnxtool devices --format json` writes.
// Only a device's type and a provider's name are required; built and runnable
// are true unless given. An error names the line and the field.
func ReadHost(path string) (Host, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Host{}, fmt.Errorf("reading the host file: %w", err)
	}
	var h Host
	if err := h.UnmarshalJSON(data); err != nil {
		return Host{}, fmt.Errorf("host file %s: %w", path, err)
	}
	return h, nil
}

// UnmarshalJSON reads the content of a host file, in UTF-8 or UTF-16.
func (h *Host) UnmarshalJSON(data []byte) error {
	// A newer version has fields that we would call unknown, so its number comes first.
	var head struct {
		Version int `json:"schema_version"`
	}
	if json.Unmarshal(jsonfile.UTF8(data), &head) == nil && head.Version > hostFileVersion {
		return fmt.Errorf("schema_version %d is newer than this onnxtool, which reads version %d", head.Version, hostFileVersion)
	}
	var file hostFile
	lines, err := jsonfile.Decode(data, &file)
	if err != nil {
		return err
	}
	if file.Version != nil && *file.Version != hostFileVersion {
		return lines.Errorf("schema_version", "must be %d", hostFileVersion)
	}
	if file.Devices == nil && file.Providers == nil {
		return lines.Errorf("devices", "the file lists neither devices nor eps; `onnxtool devices --format json` writes one that does")
	}
	var read Host
	if file.ORTVersion != nil {
		read.ORTVersion = *file.ORTVersion
	}
	for i, d := range file.Devices {
		if d.Type, err = profile.LookupDevice(d.Type); err != nil {
			return lines.Errorf(fmt.Sprintf("devices[%d].type", i), "%w", err)
		}
		read.Devices = append(read.Devices, Device(d))
	}
	for i, entry := range file.Providers {
		p, field, err := entry.provider()
		if err == nil && read.lists(p.Name) {
			field, err = "name", fmt.Errorf("%s is listed twice; keep one entry", p.Name)
		}
		if err != nil {
			return lines.Errorf(fmt.Sprintf("eps[%d].%s", i, field), "%w", err)
		}
		read.Providers = append(read.Providers, p)
	}
	*h = read
	return nil
}

func (h Host) lists(name string) bool {
	return slices.ContainsFunc(h.Providers, func(p Provider) bool {
		ep, _, _ := profile.LookupEP(p.Name)
		return ep.Name == name
	})
}

func (j providerJSON) provider() (p Provider, faultyField string, err error) {
	ep, _, err := profile.LookupEP(j.Name)
	if err != nil {
		return p, "name", err
	}
	p = Provider{Name: ep.Name, Version: j.Version, Built: j.Built == nil || *j.Built, Reason: j.Reason}
	p.Runnable = p.Built && (j.Runnable == nil || *j.Runnable)
	for i, name := range j.Devices {
		kind, err := profile.LookupDevice(name)
		if err == nil {
			kind, err = ep.Device(kind)
		}
		if err != nil {
			return p, fmt.Sprintf("devices[%d]", i), err
		}
		p.Devices = append(p.Devices, kind)
	}
	return p, "", nil
}
