// Package lists has what package slices lacks. Each function but Extended returns a new slice, and Map's is never nil.
package lists

import (
	"slices"
	"strings"
)

// Map returns f of each item.
func Map[T, U any](items []T, f func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// Join joins the texts of the items.
func Join[T any](items []T, separator string, text func(T) string) string {
	return strings.Join(Map(items, text), separator)
}

// Convert converts each number as Go does.
func Convert[To, From int | int64 | float32 | float64](numbers []From) []To {
	return Map(numbers, func(x From) To { return To(x) })
}

// Pick returns the items at the indices.
func Pick[T any, I int | int64](items []T, indices []I) []T {
	return Map(indices, func(i I) T { return items[i] })
}

// With returns the items with another at place i.
func With[T any](items []T, i int, item T) []T {
	items = slices.Clone(items)
	items[i] = item
	return items
}

// Set returns a map in which each item is true.
func Set[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Roomy returns a table by id that starts with the items, and has room for those that edits will add.
func Roomy[T any](items []T, length int) []T {
	table := make([]T, length, length+length/4)
	copy(table, items)
	return table
}

// Extended returns a table by id with at least a length. Unlike append, it does not copy a long one every few items.
func Extended[T any](table []T, length int) []T {
	if length <= cap(table) {
		return table[:max(length, len(table))]
	}
	return append(make([]T, 0, length+length/2), table...)[:length]
}
