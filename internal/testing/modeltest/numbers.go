package modeltest

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// Numbers writes the elements of a weight, drawn from a normal distribution of that spread. The same arguments give the same text.
func Numbers(count int, spread float64) string {
	dice, words := rand.New(rand.NewPCG(uint64(count), math.Float64bits(spread))), make([]string, count)
	for i := range words {
		words[i] = strconv.FormatFloat(dice.NormFloat64()*spread, 'e', 4, 32)
	}
	return strings.Join(words, ", ")
}
