package graph

import "io"

// progress counts the bytes that pass through it.
type progress struct {
	out         io.Writer
	done, total int64
	report      func(done, total int64)
	buffer      []byte
}

// counting returns write, with its bytes passing through p.
func (p *progress) counting(write func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		p.out = w
		return write(p)
	}
}

func (p *progress) Write(data []byte) (int, error) {
	size, err := p.out.Write(data)
	p.advance(int64(size))
	return size, err
}

func (p *progress) advance(size int64) {
	p.done += size
	if p.report != nil {
		p.report(p.done, max(p.done, p.total))
	}
}

// ReadFrom lets io.Copy use one large buffer for all tensors.
func (p *progress) ReadFrom(r io.Reader) (int64, error) {
	if p.buffer == nil {
		p.buffer = make([]byte, 512<<10)
	}
	return io.CopyBuffer(struct{ io.Writer }{p}, r, p.buffer)
}
