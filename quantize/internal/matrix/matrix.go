// Package matrix has the linear algebra that rounding needs. Large products go to ONNX Runtime's kernels.
//
// Every sum is taken in an order that depends only on the shapes, so results do not change with the number of cores.
package matrix

// A Matrix is a row-major view of float32 elements.
type Matrix struct {
	Rows, Cols int
	stride     int
	data       []float32
}

// New returns a matrix of zeros.
func New(rows, cols int) Matrix { return Of(rows, cols, make([]float32, rows*cols)) }

// Of views data as a matrix.
func Of(rows, cols int, data []float32) Matrix {
	return Matrix{Rows: rows, Cols: cols, stride: cols, data: data}
}

// Row returns the elements of one row, which are the matrix's own.
func (m Matrix) Row(i int) []float32 { return m.data[i*m.stride:][:m.Cols] }

// View returns the rows from top up to bottom and the columns from left up to right. None of the two may be empty.
func (m Matrix) View(top, bottom, left, right int) Matrix {
	return Matrix{Rows: bottom - top, Cols: right - left, stride: m.stride, data: m.data[top*m.stride+left:]}
}

// Band returns the rows from top up to bottom.
func (m Matrix) Band(top, bottom int) Matrix { return m.View(top, bottom, 0, m.Cols) }

// subtractProduct is Engine.Subtract for matrices too small to be worth sending.
func subtractProduct(c, a, b Matrix) {
	for i := range c.Rows {
		y, k := c.Row(i), 0
		for ; k+4 <= a.Rows; k += 4 {
			subtractFour(y, a.Row(k)[i], a.Row(k + 1)[i], a.Row(k + 2)[i], a.Row(k + 3)[i], b.Row(k), b.Row(k+1), b.Row(k+2), b.Row(k+3))
		}
		for ; k < a.Rows; k++ {
			factor, x := a.Row(k)[i], b.Row(k)[:len(y)]
			for j := range y {
				y[j] -= factor * x[j]
			}
		}
	}
}

func subtractFour(y []float32, a0, a1, a2, a3 float32, x0, x1, x2, x3 []float32) {
	x0, x1, x2, x3 = x0[:len(y)], x1[:len(y)], x2[:len(y)], x3[:len(y)]
	for j := range y {
		y[j] -= (a0*x0[j] + a1*x1[j]) + (a2*x2[j] + a3*x3[j])
	}
}
