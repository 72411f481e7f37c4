package graph

import (
	"crypto/sha1" //nolint:gosec // the format prescribes it
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Field numbers of the multi-device messages.
const (
	modelConfiguration  = 26
	configurationName   = 1
	deviceConfiguration = 1
)

// Check reports a value that is stored in the field of another kind, where no accessor finds it.
func (a *Attribute) Check() error {
	for kind, field := range attrFields {
		// Some writers store a zero in every scalar field.
		zero := field == attrFloat && a.float == 0 || field == attrInt && a.integer == 0 || field == attrString && a.rest().text == ""
		if field != 0 && a.present.has(field) && AttrKind(kind) != a.Kind() && !zero {
			return fmt.Errorf("attribute %q is marked as %v, but holds a value of kind %v", a.name, a.Kind(), AttrKind(kind))
		}
	}
	return nil
}

// Check reports a fault in the fields that have no accessor, such as a multi-device
// annotation that names a configuration which the model lacks. Package check finds all others.
func (n *Node) Check() error {
	for device := range n.kept.Messages(nodeDevice) {
		id, known := device.String(deviceConfiguration), false
		for configuration := range n.graph.model.kept.Messages(modelConfiguration) {
			known = known || configuration.String(configurationName) == id
		}
		if !known {
			return fmt.Errorf("the model has no device configuration %q", id)
		}
		for spec := range device.Messages(deviceSharding) {
			name := spec.String(shardingTensor)
			if !slices.ContainsFunc(slices.Concat(n.Inputs(), n.Outputs()), func(v *Value) bool { return v != nil && v.name == name }) {
				return fmt.Errorf("a sharding spec names %q, which is no input or output of the node", name)
			}
		}
	}
	return nil
}

// CheckChecksum reads the whole data file of an external tensor that states a
// checksum, and reports a difference.
func (t *Tensor) CheckChecksum() error {
	where, _ := t.External()
	if where.Checksum == "" {
		return nil
	}
	data := t.source.dataFile(where.Location)
	if data.err != nil {
		return data.err
	}
	digest := sha1.New() //nolint:gosec // as above
	if err := copyAll(digest, io.NewSectionReader(data.file, 0, data.size)); err != nil {
		return err
	}
	if actual := hex.EncodeToString(digest.Sum(nil)); !strings.EqualFold(actual, where.Checksum) {
		return fmt.Errorf("%q has the SHA-1 checksum %s, but the model states %q", where.Location, actual, where.Checksum)
	}
	return nil
}
