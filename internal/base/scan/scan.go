// Package scan reads the tokens of ONNX's text syntax.
//
// A Scanner keeps its first error and from then on behaves as if the text had
// ended, so a parser needs to check for failure only once, when it is done.
package scan

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Kind is a class of tokens.
type Kind int

// The kinds of token.
const (
	End    Kind = iota
	Word        // an identifier or keyword
	Int         // digits, perhaps after a minus sign
	Float       // any other number, or a minus sign and a word, as in -inf
	String      // its Text has no quotes or escapes
	Symbol      // "=>", or any other single character
)

// A Token is a piece of the text.
type Token struct {
	Kind   Kind
	Text   string
	offset int
}

// Is reports whether t is the given symbol.
func (t Token) Is(symbol string) bool { return t.Kind == Symbol && t.Text == symbol }

// IsName reports whether t is a word or a quoted string.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == String }

// String describes t for an error message.
func (t Token) String() string {
	switch t.Kind {
	case End:
		return "the end of the text"
	case String:
		return fmt.Sprintf("the string %.40q", t.Text)
	default:
		return fmt.Sprintf("%.40q", t.Text)
	}
}

// A Scanner splits a text into tokens, skipping space and # comments.
type Scanner struct {
	Token // the next token, which has not been consumed

	text string
	end  int // offset just past Token
	err  error
}

// New returns a Scanner at the first token of text.
func New(text string) *Scanner {
	s := &Scanner{text: text}
	s.Next()
	return s
}

// Err returns the first failure, with its line and column.
func (s *Scanner) Err() error { return s.err }

// Failf records a failure at the next token.
func (s *Scanner) Failf(format string, args ...any) { s.FailAt(s.Token, format, args...) }

// FailAt records a failure at t.
func (s *Scanner) FailAt(t Token, format string, args ...any) {
	if s.err != nil {
		return
	}
	before := s.text[:t.offset]
	line := strings.Count(before, "\n") + 1
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	s.err = fmt.Errorf("line %d, column %d: %s", line, column, fmt.Sprintf(format, args...))
	s.Token, s.end = Token{offset: len(s.text)}, len(s.text)
}

// Expected records that the next token is not what the grammar needs.
func (s *Scanner) Expected(what string) { s.Failf("expected %s, found %v", what, s.Token) }

// Accept consumes the next token if it is the given symbol.
func (s *Scanner) Accept(symbol string) bool {
	if !s.Is(symbol) {
		return false
	}
	s.Next()
	return true
}

// Expect consumes the given symbol, or fails.
func (s *Scanner) Expect(symbol string) {
	if !s.Accept(symbol) {
		s.Expected(strconv.Quote(symbol))
	}
}

// After returns the token that follows the next one.
func (s *Scanner) After() Token {
	ahead := *s
	ahead.Next()
	return ahead.Token
}

// Next consumes the next token and returns it.
func (s *Scanner) Next() Token {
	consumed := s.Token
	s.skipSpace()
	s.Token = Token{offset: s.end}
	if s.end == len(s.text) {
		return consumed
	}
	switch c := s.text[s.end]; {
	case c == '"':
		s.quoted()
		return consumed
	case isLetter(c):
		s.Kind = Word
		s.skip(isWordByte)
	case isDigit(c), c == '-':
		s.number()
	case strings.HasPrefix(s.text[s.end:], "=>"):
		s.Kind = Symbol
		s.end += 2
	default:
		_, size := utf8.DecodeRuneInString(s.text[s.end:])
		s.Kind = Symbol
		s.end += size
	}
	s.Text = s.text[s.offset:s.end]
	return consumed
}

func (s *Scanner) skipSpace() {
	for {
		s.skip(func(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' })
		if !s.skipOne("#") {
			return
		}
		s.skip(func(c byte) bool { return c != '\n' && c != '\r' })
	}
}

func (s *Scanner) number() {
	s.skipOne("-")
	if s.end < len(s.text) && isLetter(s.text[s.end]) {
		s.Kind = Float
		s.skip(isWordByte)
		return
	}
	s.Kind = Int
	s.skip(isDigit)
	if s.skipOne(".") {
		s.Kind = Float
		s.skip(isDigit)
	}
	if s.skipOne("eE") {
		s.Kind = Float
		s.skipOne("+-")
		s.skip(isDigit)
	}
}

// quoted reads a string, in which a backslash only protects the next byte.
func (s *Scanner) quoted() {
	var text strings.Builder
	for i := s.end + 1; i < len(s.text); i++ {
		if s.text[i] == '"' {
			s.Kind, s.Text, s.end = String, text.String(), i+1
			return
		}
		if s.text[i] == '\\' && i+1 < len(s.text) {
			i++
		}
		text.WriteByte(s.text[i])
	}
	s.Failf("this string has no closing quote")
	s.end = len(s.text)
}

func (s *Scanner) skip(match func(byte) bool) {
	for s.end < len(s.text) && match(s.text[s.end]) {
		s.end++
	}
}

func (s *Scanner) skipOne(set string) bool {
	if s.end == len(s.text) || strings.IndexByte(set, s.text[s.end]) < 0 {
		return false
	}
	s.end++
	return true
}

// IsWord reports whether text would be read as one Word.
func IsWord(text string) bool {
	for i := range len(text) {
		if !isWordByte(text[i]) {
			return false
		}
	}
	return text != "" && isLetter(text[0])
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLetter(c byte) bool   { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' }
func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) }
