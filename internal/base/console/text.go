// Package console formats text for people: escaping, colour, numbers and tables.
package console

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Safe escapes what a terminal would act on or hide: control characters,
// direction marks, line breaks and bytes that are not UTF-8.
func Safe(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }) {
		return text
	}
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return safe.String()
}

// Shorten cuts the middle out of text that has more than limit characters.
func Shorten(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	head := (limit - 1) / 2
	return string(runes[:head]) + "…" + string(runes[len(runes)-(limit-1-head):])
}

// wrap breaks text at spaces into lines of about width characters.
func wrap(text string, width int) []string {
	var lines []string
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && utf8.RuneCountInString(line+word) >= width {
			lines, line = append(lines, line), ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	return append(lines, line)
}

// Number writes 1234567 as "1,234,567".
func Number[T int | int64](n T) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes "1 node" or "2 nodes".
func Count[T int | int64](n T, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "y"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Magnitude writes 22713216 as "22.7 M".
func Magnitude(n int64) string { return strings.TrimSpace(withPrefix(n)) }

// Bytes writes 90387606 as "90.4 MB".
func Bytes(n int64) string { return withPrefix(n) + "B" }

func withPrefix(n int64) string {
	if -1000 < n && n < 1000 {
		return fmt.Sprintf("%d ", n)
	}
	value, prefix := float64(n)/1000, 0
	for ; value >= 999.95 || value <= -999.95; prefix++ {
		value /= 1000
	}
	return fmt.Sprintf("%.1f %c", value, "kMGTPE"[prefix])
}

// Percent writes a share, without rounding a part to none or to the whole.
func Percent(share float64) string {
	switch {
	case share <= 0:
		return "0%"
	case share >= 1:
		return "100%"
	case share < 0.001:
		return "<0.1%"
	case share > 0.999:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// Some gives "#1 and #2", or "#1 and 5 more".
func Some(items []string) string {
	if len(items) <= 2 {
		return strings.Join(items, " and ")
	}
	return fmt.Sprintf("%s and %s more", items[0], Number(len(items)-1))
}

// ShellWord quotes a word of a command line if a shell would take it apart.
func ShellWord(word string) string {
	if strings.ContainsAny(word, " \t\n\"'`$&|;<>()[]{}*?!#~\\") {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}

// JoinUpTo joins items, and counts those beyond the limit.
func JoinUpTo(items []string, limit int) string {
	if len(items) > limit+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
	}
	return strings.Join(items, ", ")
}

// Duration writes a time with three digits, as "12.3 ms".
func Duration(d time.Duration) string {
	amount, units := float64(d)/float64(time.Microsecond), []string{"µs", "ms", "s"}
	for ; amount >= 999.5 && len(units) > 1; units = units[1:] {
		amount /= 1000
	}
	if amount >= 99.95 {
		return fmt.Sprintf("%.0f %s", amount, units[0])
	}
	return fmt.Sprintf("%#.3g %s", amount, units[0])
}
