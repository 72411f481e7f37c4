package promises_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

var (
	code     = regexp.MustCompile("(?s)```.*?```")
	link     = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInIDs = regexp.MustCompile(`[^\w -]`)
)

func hasHeading(page, id string) bool {
	for _, h := range heading.FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(notInIDs.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == id {
			return true
		}
	}
	return false
}

func TestEachLinkOfTheManualLeadsSomewhere(t *testing.T) {
	repository, links := os.DirFS(testenv.Root(t)), 0
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages, _ := fs.Glob(repository, pattern)
		for _, page := range pages {
			text, err := fs.ReadFile(repository, page)
			if err != nil {
				t.Fatal(err)
			}
			for _, l := range link.FindAllStringSubmatch(code.ReplaceAllString(string(text), ""), -1) {
				target := page
				if links++; l[1] != "" {
					target = path.Join(path.Dir(page), l[1])
				}
				if _, err := fs.Stat(repository, target); err != nil {
					t.Errorf("%s: %v", page, err)
				} else if linked, _ := fs.ReadFile(repository, target); l[2] != "" && !hasHeading(string(linked), l[2]) {
					t.Errorf("%s: %s has no heading %s", page, target, l[2])
				}
			}
		}
	}
	if links < 100 {
		t.Errorf("only %d links were found", links)
	}
}
