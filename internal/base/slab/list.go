package slab

const listBlock = 32

// A List grows block by block. Unlike a slice it never moves its items, and so leaves no garbage.
type List[T any] struct {
	blocks []*[listBlock]T
	count  int
}

// Len returns the number of items.
func (l *List[T]) Len() int { return l.count }

// At returns item i.
func (l *List[T]) At(i int) *T { return &l.blocks[uint(i)/listBlock][uint(i)%listBlock] }

// Add appends an item, and returns its place for good.
func (l *List[T]) Add(item T) *T {
	if l.count%listBlock == 0 {
		l.blocks = append(l.blocks, new([listBlock]T))
	}
	added := l.At(l.count)
	*added = item
	l.count++
	return added
}
