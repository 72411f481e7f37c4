package live

// A Progress is told how far long work has come: done of total parts of a step, such as
// "running the samples". A total of 0 means that the step has no parts to count.
// It is called by one goroutine at a time, and may be nil wherever it is an option.
type Progress func(step string, done, total int)

// Report calls p, unless it is nil.
func (p Progress) Report(step string, done, total int) {
	if p != nil {
		p(step, done, total)
	}
}
