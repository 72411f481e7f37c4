package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// complete offers words as the value of a flag, or as the next in a list with commas.
func complete(command *cobra.Command, flag string, words func() []string) {
	_ = command.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndexAny(typed, ",+")+1]
		return lists.Map(words(), func(word string) string { return earlier + word }), cobra.ShellCompDirectiveNoFileComp
	})
}

func oneOf(words ...string) func() []string { return func() []string { return words } }
