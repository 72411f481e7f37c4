package main

import (
	"encoding/json"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A tokenizer is the least that reads a tokenizer.json of byte pairs, as GPT-2 and SmolLM2 have. It splits
// words in GPT-2's way whatever the file says, and adds no first token. A product needs a full library.
type tokenizer struct {
	ids     map[string]int64 // by the bytes of a token
	texts   map[int64]string
	ranks   map[[2]string]int // of the pairs that merge, from 1
	special []string
}

func readTokenizer(path string) *tokenizer {
	var file struct {
		Added []struct {
			ID      int64
			Content string
		} `json:"added_tokens"`
		Decoder struct{ Type string }
		Model   struct {
			Vocab  map[string]int64
			Merges []json.RawMessage
		}
	}
	if check(json.Unmarshal(must(os.ReadFile(path)), &file)); file.Decoder.Type != "ByteLevel" {
		log.Fatal("this example reads only tokenizers of the type ByteLevel")
	}
	t := &tokenizer{ids: map[string]int64{}, texts: map[int64]string{}, ranks: map[[2]string]int{}}
	for spelling, id := range file.Model.Vocab {
		t.ids[bytesOf(spelling)], t.texts[id] = id, bytesOf(spelling)
	}
	for _, added := range file.Added {
		t.ids[added.Content], t.texts[added.ID], t.special = added.ID, "", append(t.special, added.Content)
	}
	for i, merge := range file.Model.Merges {
		var pair [2]string
		if json.Unmarshal(merge, &pair) != nil { // older files have "a b"
			check(json.Unmarshal(merge, &pair[0]))
			pair[0], pair[1], _ = strings.Cut(pair[0], " ")
		}
		t.ranks[[2]string{bytesOf(pair[0]), bytesOf(pair[1])}] = i + 1
	}
	return t
}

// bytesOf undoes the file's spelling, in which the bytes that do not print are the characters from 256 on.
func bytesOf(spelling string) string {
	var raw []byte
	for _, r := range spelling {
		switch {
		case r == 256+67:
			r = 173
		case r > 256+32:
			r -= 256 + 33 - 127
		case r >= 256:
			r -= 256
		}
		raw = append(raw, byte(r))
	}
	return string(raw)
}

var word = regexp.MustCompile(`^(?:'(?:s|t|re|ve|m|ll|d)| ?\pL+| ?\pN+| ?[^\s\pL\pN]+|\s+)`)

func (t *tokenizer) encode(text string) (tokens []int64) {
	for text != "" {
		before, special := text, ""
		for _, s := range t.special {
			if at := strings.Index(text, s); at >= 0 && at < len(before) {
				before, special = text[:at], s
			}
		}
		for text = text[len(before)+len(special):]; before != ""; {
			next := word.FindString(before)
			tokens, before = append(tokens, t.merged(next)...), before[len(next):]
		}
		if special != "" {
			tokens = append(tokens, t.ids[special])
		}
	}
	return tokens
}

func (t *tokenizer) merged(word string) (tokens []int64) {
	var pieces []string
	for i := range len(word) {
		pieces = append(pieces, word[i:i+1])
	}
	for {
		best, at := 0, -1
		for i := range len(pieces) - 1 {
			if rank := t.ranks[[2]string(pieces[i:])]; rank > 0 && (at < 0 || rank < best) {
				best, at = rank, i
			}
		}
		if at < 0 {
			break
		}
		pieces = slices.Replace(pieces, at, at+2, pieces[at]+pieces[at+1])
	}
	for _, piece := range pieces {
		tokens = append(tokens, t.ids[piece])
	}
	return tokens
}

func (t *tokenizer) decode(token int64) string { return t.texts[token] }
