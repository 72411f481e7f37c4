package profile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// lineWidth is the length up to which an object or a list stays on one line.
const lineWidth = 130

// Marshal writes a profile so that people can read and change it.
func Marshal(f *File) ([]byte, error) {
	var compact, out bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false) // signatures hold "->"
	if err := encoder.Encode(f); err != nil {
		return nil, err
	}
	err := layOut(&out, bytes.TrimSpace(compact.Bytes()), "")
	out.WriteByte('\n')
	return out.Bytes(), err
}

// layOut writes a JSON value, with a line for each member if it is long.
func layOut(out *bytes.Buffer, value []byte, indent string) error {
	if len(value)+len(indent) <= lineWidth || !strings.ContainsRune("{[", rune(value[0])) {
		out.Write(value)
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(value))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	out.WriteByte(value[0])
	for separator := "\n"; decoder.More(); separator = ",\n" {
		out.WriteString(separator + indent + "  ")
		var member json.RawMessage
		if value[0] == '{' {
			start := decoder.InputOffset()
			if _, err := decoder.Token(); err != nil {
				return err
			}
			fmt.Fprintf(out, "%s: ", bytes.TrimPrefix(value[start:decoder.InputOffset()], []byte(","))) // the key, as JSON spells it
		}
		if err := decoder.Decode(&member); err != nil {
			return err
		}
		if err := layOut(out, member, indent+"  "); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "\n%s%c", indent, value[len(value)-1])
	return nil
}
