package native

import (
	"bufio"
	"encoding/gob"
	"io"
	"maps"
	"slices"
)

// A Pipe is one end of the link between a worker and its parent. The elements of a message's
// tensors follow it as they are, since gob would copy them several times over.
type Pipe struct {
	*bufio.Reader // of the elements
	out           *bufio.Writer
	encoder       *gob.Encoder
	decoder       *gob.Decoder
}

// NewPipe returns a pipe on which one goroutine may send while another receives.
func NewPipe(in io.Reader, out io.Writer) *Pipe {
	p := &Pipe{Reader: bufio.NewReader(in), out: bufio.NewWriter(out)}
	p.encoder, p.decoder = gob.NewEncoder(p.out), gob.NewDecoder(p.Reader)
	return p
}

// Send writes a message, and then the elements of the values in it.
func (p *Pipe) Send(message any, values []Value) error {
	if err := p.encoder.Encode(message); err != nil {
		return err
	}
	eachTensor(values, func(v *Value) { _, _ = p.out.Write(v.data) }) // Flush repeats the error
	return p.out.Flush()
}

// Receive reads a message. The caller must then read Size bytes for each of its tensors.
func (p *Pipe) Receive(message any) error { return p.decoder.Decode(message) }

// SetData gives a tensor elements to send. They are not copied.
func (v *Value) SetData(data []byte) { v.data, v.Size = data, len(data) }

func eachTensor(values []Value, visit func(*Value)) {
	for i := range values {
		visit(&values[i])
		eachTensor(values[i].Items, visit)
	}
}

// Values lists the inputs in the order in which their elements are sent.
func (q *Request) Values() (values []Value) {
	for _, name := range slices.Sorted(maps.Keys(q.Inputs)) {
		values = append(values, q.Inputs[name])
	}
	return values
}

// keptBytes bounds the buffer that a worker keeps from one request to the next.
const keptBytes = 32 << 20

// receiveRequest reads a request whose elements are valid until the next call with that buffer.
func (p *Pipe) receiveRequest(buffer *[]byte) (q Request, err error) {
	if err := p.Receive(&q); err != nil {
		return q, err
	}
	values, size := q.Values(), 0
	eachTensor(values, func(v *Value) { size += v.Size })
	if size > cap(*buffer) || cap(*buffer) > keptBytes {
		*buffer = make([]byte, size)
	}
	rest := (*buffer)[:size]
	_, err = io.ReadFull(p, rest)
	eachTensor(values, func(v *Value) { v.data, rest = rest[:v.Size], rest[v.Size:] })
	for i, name := range slices.Sorted(maps.Keys(q.Inputs)) {
		q.Inputs[name] = values[i]
	}
	return q, err
}
