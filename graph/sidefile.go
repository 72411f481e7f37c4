package graph

import (
	"fmt"
	"io"
)

// SideFile reads a file that an attribute names relative to the model, such as
// the compiled graph of an EPContext node. The rules and errors are those of
// external data. The reader is valid until the model is closed.
func (m *Model) SideFile(location string) (*io.SectionReader, error) {
	if m.source == nil {
		return nil, fmt.Errorf("%w: the model was built in memory, so %q has no folder", ErrDataMissing, location)
	}
	data := m.source.dataFile(location)
	if data.err != nil {
		return nil, data.err
	}
	return io.NewSectionReader(data.file, 0, data.size), nil
}
