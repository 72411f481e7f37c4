package graph

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// ErrNeedsFiles marks a model that cannot be one self-contained message. Save can write it.
var ErrNeedsFiles = errors.New("save the model to a path, so that files can lie beside it")

// WriteTo writes the model as one self-contained binary message. External
// weights become inline, and those on disk are copied in chunks.
//
// It writes nothing if the message would reach 2 GiB or a compiled part lies in
// a file, which give ErrNeedsFiles, or if external data cannot be read, which
// gives the errors of Tensor.Check.
func (m *Model) WriteTo(w io.Writer) (int64, error) {
	if parts := m.compiledFiles(); len(parts) > 0 {
		return 0, fmt.Errorf("an EPContext node reads the file %q; %w", parts[0].Location, ErrNeedsFiles)
	}
	var unreadable error
	encoded := m.encode(func(t *Tensor) (storage, bool) {
		if t.external && unreadable == nil {
			if err := t.Check(); err != nil {
				unreadable = fmt.Errorf("tensor %q: %w", t.name, err)
			}
		}
		return storage{}, t.external
	}, nil)
	if unreadable != nil {
		return 0, unreadable
	}
	if encoded.Size() > maxMessageSize {
		return 0, fmt.Errorf("the model has %d bytes, and one protobuf message holds under 2 GiB; %w", encoded.Size(), ErrNeedsFiles)
	}
	counter := &progress{out: w}
	buffered := bufio.NewWriter(counter)
	_, err := encoded.WriteTo(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	return counter.done, err
}
