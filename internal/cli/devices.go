package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

func devicesCommand(a *app) *cobra.Command {
	var flags hostFlags
	command := &cobra.Command{
		Use:   "devices",
		Short: "List this machine's devices, and the providers that can run on them",
		Example: `  onnxtool devices
  onnxtool devices --format json > laptop.json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			h, err := a.host(&flags)
			if err != nil {
				return err
			}
			if err := a.writeJSON(h); err != nil || a.json() {
				return err
			}
			a.printHardware(h.Devices)
			a.printProviders(h)
			return nil
		},
	}
	flags.register(command)
	return command
}

func (a *app) printHardware(devices []device.Device) {
	a.out.Printf("%s\n", console.Bold("Devices"))
	table := &console.Table{Indent: 2}
	for _, d := range devices {
		table.Row(d.Type, strings.TrimSpace(d.Vendor+" "+d.SoC), d.Name)
	}
	a.out.Table(table)
}

// printProviders gives a line to each provider that is built, and one to all the others that share a reason.
func (a *app) printProviders(h device.Host) {
	title := "Providers"
	if h.ORTVersion != "" {
		title += " of ONNX Runtime " + h.ORTVersion
	}
	a.out.Printf("\n%s\n", console.Bold(title))
	table := &console.Table{Indent: 2}
	var reasons []string
	absent := map[string][]string{}
	for _, p := range h.Providers {
		var kinds []string
		for _, d := range h.DevicesFor(p.Name) {
			kinds = append(kinds, d.Type)
		}
		switch name := strings.TrimSpace(p.Name + " " + p.Version); {
		case p.Runnable && len(kinds) > 0:
			table.Row(name, console.Good("runnable"), "on "+strings.Join(kinds, ", "))
		case p.Runnable:
			table.Row(name, console.Caution("built"), "this machine has no device for it")
		case p.Built:
			table.Row(name, console.Caution("built"), cmp.Or(p.Reason, "it is not runnable"))
		default:
			if absent[p.Reason] == nil {
				reasons = append(reasons, p.Reason)
			}
			absent[p.Reason] = append(absent[p.Reason], p.Name)
		}
	}
	a.out.Table(table)
	for _, reason := range reasons {
		a.out.Paragraph("  not built: ", strings.TrimSuffix(strings.Join(absent[reason], ", ")+" ("+reason+")", " ()"))
	}
}
