package graph

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Errors in reading external data.
var (
	ErrDataMissing = errors.New("external data is missing")
	ErrDataRefused = errors.New("external data is refused")
)

// External is where a tensor's elements lie, as the model states it.
type External struct {
	Location string // relative to the model
	Offset   int64
	Length   int64 // -1 for the rest of the file
	Checksum string
}

// External returns where the elements lie, if that is a file beside the model.
// Offset or Length is below -1 if the model gives no valid number.
func (t *Tensor) External() (External, bool) {
	if !t.external {
		return External{}, false
	}
	number := func(text string) int64 {
		value, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil || value < 0 {
			return -2
		}
		return value
	}
	where := External{Length: -1}
	for _, p := range properties(t.kept, tensorExternal) {
		switch p.Key {
		case "location":
			where.Location = p.Value
		case "offset":
			where.Offset = number(p.Value)
		case "length":
			where.Length = number(p.Value)
		case "checksum":
			where.Checksum = p.Value
		}
	}
	return where, true
}

func (t *Tensor) externalReader() (*io.SectionReader, error) {
	where, _ := t.External()
	if where.Offset < 0 || where.Length < -1 {
		return nil, fmt.Errorf("%w: its offset or length in %q is not a number of zero or more", ErrDataRefused, where.Location)
	}
	data := t.source.dataFile(where.Location)
	if data.err != nil {
		return nil, data.err
	}
	if where.Length <= 0 {
		where.Length = min(t.ByteSize(), max(0, data.size-where.Offset)) // for 0 too, ONNX Runtime takes what the shape needs
	}
	if where.Offset > data.size || where.Length > data.size-where.Offset {
		return nil, withRemedy("copy or download it again", "%w: %d bytes at offset %d lie beyond the end of %q, which has %d",
			tensorvalue.ErrSize, where.Length, where.Offset, where.Location, data.size)
	}
	return io.NewSectionReader(data.file, where.Offset, where.Length), nil
}
