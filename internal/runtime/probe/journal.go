package probe

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A Journal keeps answers in a file as they come, a line each, so that an interrupted run can go on.
type Journal struct {
	file    *os.File
	answers map[Case]Answer
}

type journalHeader struct {
	Setup string `json:"onnxtool_probe"`
}

type journalEntry struct {
	Case
	Answer
}

// OpenJournal opens or makes a journal. The setup names the runtime, the provider and its options:
// a journal of another setup is refused, as its answers do not apply.
func OpenJournal(path, setup string) (*Journal, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	j := &Journal{answers: map[Case]Answer{}}
	if err := j.read(data, setup); err != nil {
		return nil, fmt.Errorf("%s %w; name another file", path, err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	if j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return nil, err
	}
	switch {
	case len(data) == 0:
		err = j.write(journalHeader{setup})
	case !bytes.HasSuffix(data, []byte("\n")):
		_, err = j.file.WriteString("\n")
	}
	if err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

func (j *Journal) read(data []byte, setup string) error {
	if len(data) == 0 {
		return nil
	}
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	var header journalHeader
	if json.Unmarshal(first, &header) != nil || header.Setup == "" {
		return errors.New("is no journal of a probe")
	}
	if header.Setup != setup {
		return fmt.Errorf("holds the answers of %q, not of %q", header.Setup, setup)
	}
	for line := range bytes.Lines(rest) {
		// A line that an interruption cut short is asked again.
		if entry := (journalEntry{}); json.Unmarshal(line, &entry) == nil {
			j.answers[entry.Case] = entry.Answer
		}
	}
	return nil
}

func (j *Journal) write(line any) error {
	encoder := json.NewEncoder(j.file)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}

// recall returns the answer that the journal, which may be nil, has for a case; or else asks for it, and keeps it.
func (j *Journal) recall(c Case, ask func() (Answer, error)) (Answer, error) {
	if j == nil {
		return ask()
	}
	if answer, ok := j.answers[c]; ok {
		return answer, nil
	}
	answer, err := ask()
	if err == nil {
		err = j.write(journalEntry{c, answer})
	}
	return answer, err
}

// Len returns how many answers the journal held when it was opened.
func (j *Journal) Len() int { return len(j.answers) }

// Close closes the file.
func (j *Journal) Close() error { return j.file.Close() }
