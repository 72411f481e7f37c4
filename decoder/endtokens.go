package decoder

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/jsonfile"
)

// EndTokens returns those that end a text, by the settings that exporters put in a model's folder, or nil.
func EndTokens(folder string) []int64 {
	for _, name := range []string{"generation_config.json", genAIFile, "config.json"} {
		data, _ := os.ReadFile(filepath.Join(folder, name)) // the next may do
		if tokens := endTokensIn(data); len(tokens) > 0 {
			return tokens
		}
	}
	return nil
}

func endTokensIn(data []byte) (tokens []int64) {
	type ends struct {
		Tokens json.RawMessage `json:"eos_token_id"`
	}
	var settings struct {
		ends
		Model ends
	}
	_ = json.Unmarshal(jsonfile.UTF8(data), &settings) // a field of another type spoils only itself
	for _, text := range []json.RawMessage{settings.Tokens, settings.Model.Tokens} {
		var one *int64
		if json.Unmarshal(text, &one) == nil && one != nil {
			tokens = []int64{*one}
		} else if json.Unmarshal(text, &tokens) != nil {
			tokens = nil
		}
		if tokens = slices.DeleteFunc(tokens, func(token int64) bool { return token < 0 }); len(tokens) > 0 {
			return tokens
		}
	}
	return nil
}
