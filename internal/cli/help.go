package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const helpWidth = 100

// A flagGroup has a heading of its own in the help of each command that has the group's first flag.
type flagGroup struct {
	title string
	names []string
}

func flagGroups() []flagGroup {
	return []flagGroup{
		{"Target", []string{"soc", "ep", "device", "ep-option", "ep-version", "ort-version", "profile"}},
		{"Sizes of the inputs", []string{"dim", "shape"}},
		{"Gates", []string{"min-coverage", "max-partitions", "max-hazards", "max-time"}},
		{"Gates on the results", []string{"min-cosine", "min-sqnr", "min-top1"}},
		{"Comparing results", []string{"rtol", "verify", "no-compile", "atol", "feed", "seed"}},
		{"ONNX Runtime", []string{"ort-lib", "ep-lib", "timeout"}},
	}
}

// writeUsage writes what follows a command's description. A template would keep the linker from leaving out unused methods.
func writeUsage(command *cobra.Command) error {
	if command.HasSubCommands() {
		command.Printf("Usage:\n  %s COMMAND\n", command.CommandPath())
	} else {
		command.Printf("Usage:\n  %s\n", command.UseLine())
	}
	if command.HasExample() {
		command.Printf("\nExamples:\n%s\n", command.Example)
	}
	if command.HasSubCommands() {
		command.Println("\nCommands:")
	}
	for _, c := range command.Commands() {
		if !c.Hidden {
			command.Printf("  %-11s %s\n", c.Name(), c.Short)
		}
	}
	writeFlags(command)
	if command.HasSubCommands() {
		command.Printf("\n`%s COMMAND --help` says more about each.\n", command.CommandPath())
	}
	return nil
}

// writeFlags lists the command's own flags and then the groups, each in the order of their declaration.
func writeFlags(command *cobra.Command) {
	all := command.Flags()
	all.AddFlagSet(command.InheritedFlags())
	all.SortFlags = false
	groups := slices.DeleteFunc(flagGroups(), func(g flagGroup) bool { return all.Lookup(g.names[0]) == nil })
	groups = slices.Insert(groups, 0, flagGroup{title: "Flags"})
	for i, group := range groups {
		set := &pflag.FlagSet{}
		all.VisitAll(func(flag *pflag.Flag) {
			if max(slices.IndexFunc(groups, func(g flagGroup) bool { return slices.Contains(g.names, flag.Name) }), 0) == i {
				set.AddFlag(asShown(command, *flag))
			}
		})
		command.Printf("\n%s:\n%s", group.title, set.FlagUsagesWrapped(helpWidth))
	}
}

// asShown names the formats that the command has, and drops the optional value that pflag spells out for a switch.
func asShown(command *cobra.Command, flag pflag.Flag) *pflag.Flag {
	if flag.Name == "format" {
		flag.Usage += ": " + strings.Join(formatsOf(command), ", ")
	}
	if flag.NoOptDefVal != "" {
		flag.NoOptDefVal, flag.Value = "", untyped{flag.Value}
	}
	return &flag
}

type untyped struct{ pflag.Value }

func (untyped) Type() string { return "" }
