package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/onnxtool/onnxtool/live"
)

func registerAccuracyGates(command *cobra.Command, g *live.AccuracyGates) {
	flags := command.Flags()
	flags.Func("min-sqnr", "exit with 1 unless each output has an SQNR of `DB` decibels", decibelsFlag(&g.MinSQNR))
	flags.Func("min-cosine", "exit with 1 unless each output has a cosine of `NUMBER`", func(text string) error {
		cosine, err := strconv.ParseFloat(text, 64)
		if err != nil || !(math.Abs(cosine) <= 1) {
			return errors.New("write a number from -1 to 1, as in 0.999")
		}
		g.MinCosine = &cosine
		return nil
	})
	flags.Func("min-top1", "exit with 1 unless the best scores agree in this `SHARE` of the rows, as 0.99 or 99%", func(text string) error {
		number, percent := strings.CutSuffix(text, "%")
		share, err := strconv.ParseFloat(number, 64)
		if percent || share > 1 {
			share /= 100
		}
		if err != nil || !(share >= 0 && share <= 1) {
			return errors.New("write a share from 0 to 1, or a percentage, as in 99%")
		}
		g.MinTop1 = &share
		return nil
	})
}

func decibelsFlag(into **float64) func(string) error {
	return func(text string) error {
		decibels, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.ToLower(text), "db")), 64)
		if err != nil || math.IsNaN(decibels) || math.IsInf(decibels, 0) {
			return errors.New("write a number of decibels, as in 30")
		}
		*into = &decibels
		return nil
	}
}
