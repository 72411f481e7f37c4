package graph

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/internal/base/sniff"
	"github.com/onnxtool/onnxtool/internal/base/wire"
	"github.com/onnxtool/onnxtool/onnxpb"
)

// ErrNotAModel marks input that was read, but is not an ONNX model.
var ErrNotAModel = errors.New("not an ONNX model")

// notAModel has the message of its cause alone, which says what the input is instead.
type notAModel struct{ cause error }

func (e notAModel) Error() string   { return e.cause.Error() }
func (e notAModel) Unwrap() []error { return []error{ErrNotAModel, e.cause} }

// Open reads the model at path, in the serialisation that its extension names.
// Large tensors and external data stay on disk, so the model must be closed.
func Open(path string) (*Model, error) {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		m, err := open(path)
		if err != nil || m.source.pin(m.compiledFiles()) || attempt == attempts {
			return m, err
		}
		_ = m.Close() // a save has just replaced it
	}
}

func open(path string) (*Model, error) {
	file, err := openForReading(path)
	if err != nil {
		return nil, err
	}
	m, err := read(file, path)
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	m.opened = true
	m.source.path, _ = filepath.Abs(path)
	m.source.info, _ = file.Stat()
	if m.source.model != file {
		_ = file.Close()
	}
	return m, nil
}

func openForReading(path string) (*os.File, error) {
	// On Windows, only a file opened in a root can be replaced while it is open.
	if file, err := os.OpenInRoot(filepath.Dir(path), filepath.Base(path)); err == nil {
		return file, nil
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		if file, err := os.OpenInRoot(filepath.Dir(target), filepath.Base(target)); err == nil {
			return file, nil
		}
	}
	file, err := os.Open(path)
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		return nil, fmt.Errorf("%s: %w", path, pathErr.Err)
	}
	return file, err
}

func read(file *os.File, path string) (*Model, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, notAModel{errors.New("this is a folder; name the .onnx file in it")}
	}
	format := onnxpb.FormatOf(path)
	if format == onnxpb.Binary && info.Mode().IsRegular() {
		return decode(wire.NewReader(file, info.Size()), file, info.Size())
	}
	data, err := io.ReadAll(io.LimitReader(file, maxMessageSize))
	if err != nil {
		return nil, err
	}
	return Unmarshal(data, format)
}

// Unmarshal reads a model from memory. The model goes on using data, which must not change.
func Unmarshal(data []byte, format onnxpb.Format) (*Model, error) {
	if format == onnxpb.Binary {
		return decode(wire.NewBytesReader(data), bytes.NewReader(data), int64(len(data)))
	}
	message, err := onnxpb.Unmarshal(data, format)
	if err != nil {
		return nil, notAModel{err}
	}
	if message.Graph == nil {
		return nil, notAModel{errors.New("the text describes no graph, so it is not an ONNX model")}
	}
	return FromProto(message)
}

// FromProto returns a model that is independent of the message. It has no
// folder, so files that the message names cannot be read, and Save fails with
// ErrDataMissing unless they lie beside the path that it is given.
func FromProto(message *onnxpb.ModelProto) (*Model, error) {
	data, err := proto.Marshal(message)
	if err != nil {
		return nil, err
	}
	return Unmarshal(data, onnxpb.Binary)
}

func decode(reader *wire.Reader, content io.ReaderAt, size int64) (*Model, error) {
	m := newDecoder(reader, size, &source{model: content}).model()
	err := reader.Err()
	if err == nil && m.graph != nil {
		return m, nil
	}
	head := readHead(content)
	if other := sniff.NotAModel(head, size); other != nil {
		return nil, notAModel{other}
	}
	var pathErr *fs.PathError
	switch {
	case errors.As(err, &pathErr), errors.Is(err, errTooDeep):
		return nil, err
	case errors.Is(err, wire.ErrTruncated) && m.irVersion > 0:
		err = fmt.Errorf("the model is %w; copy or download it again", err)
	case err != nil && m.graph != nil && m.irVersion > 0:
		err = fmt.Errorf("the model is damaged: %w; copy or download it again", err)
	case err != nil:
		err = fmt.Errorf("not an ONNX model (%w); if it is one in JSON or text, give it the extension .json, .textproto or .onnxtxt", err)
	default:
		err = errors.New("not an ONNX model: it has no graph, so it is truncated or another protobuf message, such as one tensor or a TensorFlow graph")
	}
	return nil, notAModel{err}
}
