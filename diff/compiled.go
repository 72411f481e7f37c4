package diff

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/onnxtool/onnxtool/graph"
)

// byContent returns an attribute of n as it is, unless it names a compiled
// part. That is data, so what the file holds counts, and not what it is called.
func (s *side) byContent(n *graph.Node, a *graph.Attribute) *graph.Attribute {
	part, _ := n.CompiledPart()
	if part.Location == "" || a != n.Attr("ep_cache_context") {
		return a
	}
	content, err := part.Content()
	if err == nil {
		var text string
		if text, err = s.fingerprint(content); err == nil {
			return graph.StringAttr(a.Name(), text)
		}
	}
	if !errors.Is(err, graph.ErrDataMissing) && s.err == nil {
		s.err = fmt.Errorf("the compiled part of node %s: %w", n.Path(), err)
	}
	return a
}

func (s *side) fingerprint(content *io.SectionReader) (string, error) {
	file, _, size := content.Outer()
	if s.fingerprints[file] == "" {
		digest := sha256.New()
		if _, err := io.Copy(digest, content); err != nil {
			return "", err
		}
		if s.fingerprints == nil {
			s.fingerprints = map[io.ReaderAt]string{}
		}
		s.fingerprints[file] = fmt.Sprintf("%d bytes, SHA-256 %x", size, digest.Sum(nil))
	}
	return s.fingerprints[file], nil
}
