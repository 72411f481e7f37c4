package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// byteSizeFlag reads a size such as 4096, 64KiB or 1.5GB. Zero counts as one byte, the least there is.
func byteSizeFlag(target *int64) func(string) error {
	return func(text string) error {
		digits := strings.TrimRight(text, "kKmMgGiIbB ")
		units := map[string]float64{
			"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9,
			"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
		}
		unit, known := units[strings.ToLower(strings.TrimSpace(text[len(digits):]))]
		number, err := strconv.ParseFloat(digits, 64)
		if inRange := number >= 0 && number*unit < 1<<62; err != nil || !known || !inRange {
			return errors.New("write a number of bytes, as in 4096, 64KiB or 1.5GB")
		}
		*target = max(int64(number*unit), 1)
		return nil
	}
}

// cutLast splits at the last separator, since a name may hold one. Without any, all is after.
func cutLast(text, separator string) (before, after string, found bool) {
	at := strings.LastIndex(text, separator)
	if at < 0 {
		return "", text, false
	}
	return text[:at], text[at+len(separator):], true
}

// withPair parses an argument of the form A=B.
func withPair(cut func(text, separator string) (string, string, bool), use func(a, b string)) func(string) error {
	return func(text string) error {
		a, b, found := cut(text, "=")
		if !found || a == "" {
			return errors.New("write two parts with = between them")
		}
		use(a, b)
		return nil
	}
}

func toleranceFlag(target **float64) func(string) error {
	return func(text string) error {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) || number < 0 {
			return errors.New("write a number of zero or more, as in 1e-3")
		}
		*target = &number
		return nil
	}
}

// splitSizes splits at the last "=", since a name may hold one. It also takes "[1, 128]" and "1x128".
func splitSizes(text string) (name string, sizes []int64, ok bool) {
	name, list, _ := cutLast(text, "=")
	if name == "" {
		return "", nil, false
	}
	sizes = []int64{}
	if list = strings.Trim(list, "[]() "); list != "" {
		for word := range strings.SplitSeq(strings.ReplaceAll(list, "x", ","), ",") {
			size, err := strconv.ParseInt(strings.TrimSpace(word), 10, 64)
			if err != nil || size < 0 {
				return "", nil, false
			}
			sizes = append(sizes, size)
		}
	}
	return name, sizes, true
}
