package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// complete offers words as the value of a flag, or as the next in a list with commas.
func complete(command *cobra.Command, flag string, words func() []string) {
	_ = command.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndexAny(typed, ",+")+1]
		return namesOf(words(), func(word string) string { return earlier + word }), cobra.ShellCompDirectiveNoFileComp
	})
}

func oneOf(words ...string) func() []string { return func() []string { return words } }

// namesOf returns the name of each item.
func namesOf[T any](list []T, name func(T) string) []string {
	names := make([]string, len(list))
	for i, item := range list {
		names[i] = name(item)
	}
	return names
}
