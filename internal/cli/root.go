// Package cli is the command line: flags and printing, one file for each command.
package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/internal/base/atomicfile"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

type namedCommand struct {
	name  string
	build func(*app) *cobra.Command
}

// commands lists every command, in the order of the help text.
func commands() []namedCommand {
	return []namedCommand{
		{"inspect", inspectCommand},
		{"compat", compatCommand},
		{"fit", fitCommand},
		{"quantize", quantizeCommand},
		{"decoder", decoderCommand},
		{"check", checkCommand},
		{"simplify", simplifyCommand},
		{"convert", convertCommand},
		{"extract", extractCommand},
		{"merge", mergeCommand},
		{"edit", editCommand},
		{"diff", diffCommand},
		{"reduce", reduceCommand},
		{"compile", compileCommand},
		{"bench", benchCommand},
		{"view", viewCommand},
		{"devices", devicesCommand},
		{"resolve", resolveCommand},
		{"probe", probeCommand},
		{"version", versionCommand},
	}
}

// neededCommands returns those that a command line can reach, since building all would slow the start.
func neededCommands(args []string) []namedCommand {
	all := commands()
	if len(args) == 0 {
		return all
	}
	if slices.Equal(args, []string{"--version"}) {
		return nil
	}
	if i := slices.IndexFunc(all, func(c namedCommand) bool { return c.name == args[0] }); i >= 0 {
		return all[i : i+1]
	}
	return all
}

// Main runs the process's command line and returns its exit status.
func Main() int {
	atomicfile.ExitOnSignal(statusInterrupted)
	ownCollector()
	return Run(os.Args[1:], os.Stdout, os.Stderr)
}

// Run runs one command line and returns its exit status.
func Run(args []string, stdout, stderr io.Writer) int {
	line := &statusLine{terminal: stderr}
	defer line.clear()
	buffered := bufio.NewWriterSize(line.before(stdout), 64<<10)
	a := &app{out: console.NewPrinter(stdout), log: console.NewPrinter(stderr), status: line, flush: buffered.Flush, format: formatText, args: args, warned: &sync.Map{}}
	defer func() { *a = app{} }() // cobra keeps, for ever, the flags that point into it
	a.out.Writer, a.log.Writer = buffered, line.before(stderr)
	root := newRoot(a, neededCommands(args))
	root.SetArgs(args)
	root.SetOut(buffered)
	root.SetErr(stderr)
	command, err := root.ExecuteC()
	if err != nil && !a.started {
		if asksForJSON(args) { // parsing may have stopped before the flag
			a.format = formatJSON
		}
		err = usagef("%s; see `%s --help`", strings.Join(strings.Fields(err.Error()), " "), command.CommandPath())
	}
	status := a.report("", err)
	if err := errors.Join(buffered.Flush(), a.saveJSON()); err != nil {
		return a.report("", fmt.Errorf("writing the result: %w", err))
	}
	return status
}

func asksForJSON(args []string) bool {
	return strings.Contains(" "+strings.Join(args, "=")+"=", "--format=json=")
}

func newRoot(a *app, commands []namedCommand) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "onnxtool",
		Short: "Inspect and rewrite ONNX models, and learn where ONNX Runtime will run each node",
		Example: `  onnxtool inspect model.onnx
  onnxtool compat --ep qnn model.onnx
  onnxtool fit --ep qnn model.onnx -o model.qnn.onnx`,
		Version:           toolVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.start,
	}
	root.PersistentFlags().StringVar(&a.format, "format", formatText, "write results as `FORMAT`")
	root.PersistentFlags().Func("save-json", "also write the results as JSON to `FILE`, whatever the format", a.saveJSONTo)
	_ = root.RegisterFlagCompletionFunc("format", func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return formatsOf(command), cobra.ShellCompDirectiveNoFileComp
	})
	root.SetUsageFunc(writeUsage)
	for _, c := range commands {
		root.AddCommand(withPatterns(c.build(a)))
	}
	return root
}

// extraFormats is the annotation by which a command lists, with spaces, its formats beyond text and JSON.
const extraFormats = "formats"

func formatsOf(command *cobra.Command) []string {
	return append([]string{formatText, formatJSON}, strings.Fields(command.Annotations[extraFormats])...)
}

func (a *app) start(command *cobra.Command, paths []string) error {
	if a.saved != nil && slices.Contains(paths, a.savePath) {
		return fmt.Errorf("--save-json would replace the model %s", a.savePath)
	}
	if formats := formatsOf(command); !slices.Contains(formats, a.format) {
		return fmt.Errorf("--format %s is not one of %s", a.format, strings.Join(formats, ", "))
	}
	err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
	a.started = err == nil
	return err
}
