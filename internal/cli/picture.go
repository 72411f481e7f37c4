package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
)

// The kinds of picture, by extension.
const (
	pageFile = ".html"
	svgFile  = ".svg"
	dotFile  = ".dot"
)

func pictureKind(path string) string {
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case path == "" || extension == ".htm":
		return pageFile
	case extension == ".gv":
		return dotFile
	default:
		return extension
	}
}

// writePicture writes the file that the flags name. With none, it writes a
// temporary page and shows it in the browser.
func (a *app) writePicture(flags outputFlags, draw func(io.Writer) error) (written, error) {
	result := written{Path: flags.path, DataFiles: []string{}, DryRun: flags.dryRun}
	counted := func(w io.Writer) error { return draw(byteCounter{w, &result.Bytes}) }
	if flags.dryRun {
		err := counted(io.Discard)
		return result, err
	}
	if flags.path == "" {
		dir, err := os.MkdirTemp("", "onnxtool-")
		if err != nil {
			return result, fmt.Errorf("%w; name a file with -o", err)
		}
		result.Path = filepath.Join(dir, "view"+pageFile)
	}
	if err := atomicfile.Write(result.Path, counted); err != nil {
		return result, err
	}
	if flags.path == "" {
		if err := openBrowser(result.Path); err != nil {
			a.warnf("no browser opened (%v); open the page by hand, or set %s", err, browserVariable)
		}
	}
	return result, nil
}

type byteCounter struct {
	to    io.Writer
	count *int64
}

func (c byteCounter) Write(data []byte) (int, error) {
	n, err := c.to.Write(data)
	*c.count += int64(n)
	return n, err
}
