package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// addScaled adds factor times x to y.
func addScaled[T number](y, x []T, factor T) {
	x = x[:len(y)]
	for i := range y {
		y[i] += times(factor, x[i])
	}
}

// multiplied returns the matrix product of a and b, by NumPy's rules.
func multiplied[T number](c *call, a, b *tensor) (*tensor, error) {
	left, right := a.Shape(), b.Shape()
	if len(left) == 0 || len(right) == 0 {
		return nil, errors.New("a scalar has no matrix product")
	}
	leftBatch, rightBatch := left[:max(len(left)-2, 0)], right[:max(len(right)-2, 0)]
	// A vector has no dim of rows or columns.
	height, width := left[len(leftBatch):len(left)-1], right[len(rightBatch)+1:]
	m, k, n := ops.Product(height), left[len(left)-1], ops.Product(width)
	batch, err := broadcastShape(leftBatch, rightBatch)
	if err != nil || right[len(rightBatch)] != k {
		return nil, fmt.Errorf("shapes %v and %v have no matrix product", left, right)
	}
	out, y, err := allocate[T](c, slices.Concat(batch, height, width))
	if err = errors.Join(err, c.spend(length(y), k)); err != nil {
		return nil, err
	}
	p, q := values[T](a), values[T](b)
	for r := range rows(batch, broadcastStrides(leftBatch, len(batch)), broadcastStrides(rightBatch, len(batch))) {
		for i := range r.n {
			multiplyMatrices(y[(r.at+i)*m*n:], p[(r.from[0]+i*r.step[0])*m*k:], q[(r.from[1]+i*r.step[1])*k*n:], m, k, n)
		}
	}
	return out, nil
}

// multiplyMatrices adds the product of an m by k and a k by n matrix to y.
func multiplyMatrices[T number](y, a, b []T, m, k, n int64) {
	const band = 64 // rows of b that stay in the cache together
	for first := int64(0); first < k; first += band {
		for i := range m {
			for j := first; j < min(first+band, k); j++ {
				addScaled(y[i*n:][:n], b[j*n:], a[i*k+j])
			}
		}
	}
}

func matMul[T number](c *call) error { return c.emit(multiplied[T](c, c.in[0], c.in[1])) }

func gemm[T number](c *call) error {
	alpha, beta := c.float("alpha"), c.float("beta")
	if c.elem.IsInteger() && (alpha != 1 || beta != 1) {
		return declinef("alpha and beta are not defined for integers")
	}
	factors := slices.Clone(c.in[:2])
	for i, flag := range []string{"transA", "transB"} {
		var err error
		if factors[i].Rank() != 2 {
			return fmt.Errorf("input %d has shape %v, but must be a matrix", i, factors[i].Shape())
		}
		if c.flag(flag) {
			if factors[i], err = c.transposed(factors[i], 1, 0); err != nil {
				return err
			}
		}
	}
	y, err := multiplied[T](c, factors[0], factors[1])
	if err != nil {
		return err
	}
	if c.input(2) == nil || beta == 0 {
		return c.emit(mapped(c, y, func(x T) T { return T(alpha) * x }))
	}
	return c.emit(adjusted(c, y, c.in[2], func(x, bias T) T { return times(T(alpha), x) + times(T(beta), bias) }))
}

func det[T float](c *call) error {
	shape, rank := c.shape(), c.rank()
	if rank < 2 || shape[rank-1] != shape[rank-2] {
		return fmt.Errorf("shape %v does not end in a square", shape)
	}
	n := shape[rank-1]
	y, err := result[T](c, shape[:rank-2])
	if err = errors.Join(err, c.spend(length(y), n, n, n)); err != nil {
		return err
	}
	mapLanes(y, values[float64](c.in[0]), lanesOf(shape, rank-2, rank), func(out []T, in []float64) {
		out[0] = T(determinant(slices.Collect(slices.Chunk(slices.Clone(in), max(int(n), 1)))))
	})
	return nil
}

// determinant eliminates with partial pivoting, which destroys the matrix.
func determinant(matrix [][]float64) float64 {
	total := 1.0
	for i := range matrix {
		for j := i + 1; j < len(matrix); j++ {
			if math.Abs(matrix[j][i]) > math.Abs(matrix[i][i]) {
				matrix[i], matrix[j], total = matrix[j], matrix[i], -total
			}
		}
		if matrix[i][i] == 0 {
			return 0
		}
		total *= matrix[i][i]
		for _, below := range matrix[i+1:] {
			addScaled(below, matrix[i], -below[i]/matrix[i][i])
		}
	}
	return total
}
