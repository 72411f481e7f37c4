package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// setFlag is --set, which makes inputs constants.
type setFlag map[string]*tensorvalue.Value

func (s setFlag) add(text string) (err error) {
	name, value, _ := cutLast(text, "=")
	switch lower := strings.ToLower(value); {
	case name == "":
		return errors.New("write an input and its value, as in --set use_cache_branch=true")
	case s[name] != nil:
		return fmt.Errorf("%q is given a value already", name)
	case strings.HasSuffix(lower, ".npy") || strings.HasSuffix(lower, ".npz"):
		s[name], err = readArray(name, value)
	default:
		s[name], err = parseNumbers(lower)
	}
	return err
}

// parseNumbers gives a scalar for a lone number, and a vector for a list. True is 1, and whole numbers keep all their digits.
func parseNumbers(text string) (*tensorvalue.Value, error) {
	var whole []int64
	var real []float64
	for word := range strings.SplitSeq(strings.NewReplacer("true", "1", "false", "0").Replace(strings.Trim(text, "[]() ")), ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(word), 64)
		if err != nil {
			return nil, errors.New("write true, false, a number, numbers with commas between them, or a .npy file")
		}
		real = append(real, x)
		if n, err := strconv.ParseInt(strings.TrimSpace(word), 10, 64); err == nil {
			whole = append(whole, n)
		}
	}
	var shape []int64
	if strings.ContainsAny(text, "[,") {
		shape = []int64{int64(len(real))}
	}
	if len(whole) == len(real) {
		return tensorvalue.New(shape, whole)
	}
	return tensorvalue.New(shape, real)
}
