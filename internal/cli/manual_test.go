package cli

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// The guides' commands are run by tools/guides. This covers every other mention.
func TestTheManualNamesOnlyFlagsThatExist(t *testing.T) {
	root, repository := newRoot(&app{}, commands()), os.DirFS("../..")
	texts := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md"} {
		for _, page := range must(fs.Glob(repository, pattern)) {
			texts[page] = string(must(fs.ReadFile(repository, page)))
		}
	}
	for _, command := range root.Commands() {
		texts["the help of "+command.Name()] = command.Example
	}
	mention, flag, checked := regexp.MustCompile("onnxtool ([a-z]+) ([^`|;&\n]*)"), regexp.MustCompile(` --([a-z][-a-z0-9]*)`), 0
	for page, text := range texts {
		for _, line := range mention.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
			command, _, err := root.Find(line[1:2])
			arguments, _, _ := strings.Cut(" "+line[2], "  #")
			for _, name := range flag.FindAllStringSubmatch(arguments, -1) {
				if checked++; name[1] != "help" && (err != nil || command.Flag(name[1]) == nil) {
					t.Errorf("%s: %s has no --%s, in %s", page, line[1], name[1], line[0])
				}
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d flags were found", checked)
	}
}
