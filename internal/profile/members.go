package profile

import (
	"bytes"
	"iter"
)

// members yields the name and the text of each member of a JSON object, which must be valid
// and have no escapes in these names. It is many times quicker than a decoder at passing over a value.
func members(object []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		var name []byte
		depth, value := 0, 0 // value is where the current one starts, or 0 before its colon
		for i := 0; i < len(object); i++ {
			switch c := object[i]; {
			case c == '"':
				end := endOfString(object, i)
				if value == 0 {
					name = object[i+1 : end]
				}
				i = end
			case c == ':' && depth == 1:
				value = i + 1
			case (c == ',' || c == '}') && depth == 1:
				if value > 0 && !yield(string(name), bytes.TrimSpace(object[value:i])) {
					return
				}
				value = 0
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				depth--
			}
		}
	}
}

// endOfString returns the index of the quote that closes the one at start.
func endOfString(text []byte, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(text)
}
