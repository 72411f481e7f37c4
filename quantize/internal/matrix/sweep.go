package matrix

import (
	"context"
	"math"
)

// Cholesky overwrites the upper triangle of a symmetric matrix with R, such that it was Rᵀ·R. What lies below is left
// undefined. Floors holds for each pivot a positive bound that it would keep in exact arithmetic.
func (e *Engine) Cholesky(ctx context.Context, m Matrix, floors []float32) error {
	return sweep(0, m.Rows, func(i int) {
		row := m.Row(i)[i:]
		row[0] = max(row[0], floors[i])
		factor := float32(1 / math.Sqrt(float64(row[0])))
		for j := range row {
			row[j] *= factor
		}
	}, func(first, middle, end int) error {
		return e.Subtract(ctx, m.View(middle, end, middle, m.Cols), m.View(first, middle, middle, end), m.View(first, middle, middle, m.Cols))
	})
}

// Substitute goes down the rows of m. From row i it takes shares[j][i] times each row j before it, and then
// lets settle change it. Only the part of shares above the diagonal is read.
func (e *Engine) Substitute(ctx context.Context, m, shares Matrix, settle func(i int)) error {
	return sweep(0, m.Rows, settle, func(first, middle, end int) error {
		return e.Subtract(ctx, m.Band(middle, end), shares.View(first, middle, middle, end), m.Band(first, middle))
	})
}

// sweep settles rows in order. Before that, pass hands each what all earlier rows owe it. Halving puts most of that work in large products.
func sweep(first, end int, settle func(i int), pass func(first, middle, end int) error) error {
	if end-first == 1 {
		settle(first)
		return nil
	}
	half := (end - first) / 2
	if half > 2 {
		half = (half + 3) &^ 3 // subtractProduct is fastest with fours
	}
	middle := first + half
	if err := sweep(first, middle, settle, pass); err != nil {
		return err
	}
	if err := pass(first, middle, end); err != nil {
		return err
	}
	return sweep(middle, end, settle, pass)
}
