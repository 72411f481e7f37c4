package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// withPatterns makes a command expand patterns such as *.onnx, which the shells of Windows leave to the program.
func withPatterns(command *cobra.Command) *cobra.Command {
	validate, run := command.Args, command.RunE
	if validate != nil {
		command.Args = func(c *cobra.Command, args []string) error { return validate(c, expandPatterns(args)) }
	}
	command.RunE = func(c *cobra.Command, args []string) error { return run(c, expandPatterns(args)) }
	return command
}

// expandPatterns keeps a pattern that matches nothing, so that it is reported in its turn.
func expandPatterns(args []string) []string {
	var paths []string
	for _, arg := range args {
		found := []string{arg}
		if isPattern(arg) {
			volume := filepath.VolumeName(arg)
			rest := filepath.ToSlash(arg[len(volume):])
			if strings.HasPrefix(rest, "/") {
				volume += string(filepath.Separator)
			}
			if matches := filesMatching(volume, strings.Split(rest, "/")); len(matches) > 0 {
				found = slices.Compact(slices.Sorted(slices.Values(matches)))
			}
		}
		paths = append(paths, found...)
	}
	return paths
}

// isPattern is false for the name of a file that exists. Brackets are no pattern, as in cmd.
func isPattern(path string) bool {
	if !strings.ContainsAny(path[len(filepath.VolumeName(path)):], "*?") {
		return false
	}
	_, err := os.Lstat(path)
	return err != nil
}

// filesMatching follows the parts of a pattern down from a path. The part ** stands for any depth of folders.
func filesMatching(path string, parts []string) []string {
	if len(parts) == 0 {
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			return nil
		}
		return []string{path}
	}
	part, rest := parts[0], parts[1:]
	if !strings.ContainsAny(part, "*?") {
		return filesMatching(filepath.Join(path, part), rest)
	}
	var found []string
	if part == "**" {
		found = filesMatching(path, rest)
	}
	entries, _ := os.ReadDir(filepath.Join(path, ".")) // what cannot be read holds no match
	wanted := namePattern(part)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, ".") && !strings.HasPrefix(part, "."):
		case part == "**" && entry.IsDir():
			found = append(found, filesMatching(filepath.Join(path, name), parts)...)
		case part != "**" && wanted.MatchString(strings.ToValidUTF8(name, "?")):
			found = append(found, filesMatching(filepath.Join(path, name), rest)...)
		}
	}
	return found
}

func namePattern(part string) *regexp.Regexp {
	flags := "(?s)"
	if runtime.GOOS == "windows" {
		flags = "(?is)"
	}
	literal := regexp.QuoteMeta(strings.ToValidUTF8(part, "?"))
	return regexp.MustCompile(flags + "^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(literal) + "$")
}
