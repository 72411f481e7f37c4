package probe

import (
	"cmp"
	_ "embed"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
)

//go:embed networks.txt
var networkRules string

// networkDTypes are those of networks, each as often as it is drawn.
var networkDTypes = []string{
	"float32", "float32", "float32", "float32", "float32", "float32", "float32", "float32", "float32", "float16",
	"quint8", "quint8:qint8", "quint8:qint8/channel", "quint8:qint8/channel",
	"quint16:quint8", "quint16:quint8", "quint16:qint8/channel", "quint16:qint8/channel", "quint16:qint4/channel", "quint16:qint16",
}

// A grammar makes networks.
type grammar struct {
	rules map[string][]string // the alternatives of each, as often as their weights say
	round []string            // the rules that start a case, likewise
}

func readGrammar(file string) grammar {
	g := grammar{rules: map[string][]string{}}
	for line := range strings.Lines(file) {
		head, body, isRule := strings.Cut(line, ":")
		if !isRule || line[0] == '#' {
			continue
		}
		name, number, _ := strings.Cut(head, " ")
		weight, _ := strconv.Atoi(number)
		for range max(weight, 1) {
			g.rules[name] = append(g.rules[name], body)
			if unicode.IsUpper(rune(name[0])) {
				g.round = append(g.round, name)
			}
		}
	}
	return g
}

// draw returns a rule's case of that number. It may be invalid, as sizes are combined blindly.
func (g grammar) draw(start string, number int, attempt uint64) (Case, error) {
	seed := fnv.New64a()
	fmt.Fprint(seed, start, number)
	d := drawing{grammar: g, random: rand.New(rand.NewPCG(seed.Sum64(), attempt)), sizes: map[string]int64{}} //nolint:gosec // it must repeat
	c := Case{Template: Network, Op: start, DType: d.pick(networkDTypes), Opset: defaultOpset}
	d.expand(start, "")
	c.Form = strings.Join(d.statements, "; ")
	if newOperator.MatchString(c.Form) {
		c.Opset = newOpset
	}
	return c, d.err
}

const newOpset = 23

var (
	newOperator = regexp.MustCompile(`\b(Attention|RMSNormalization|RotaryEmbedding) `)
	assignment  = regexp.MustCompile(`^[a-z]=`)
	item        = regexp.MustCompile(`[^\[\]{},=]+`)
	hasSize     = regexp.MustCompile(`^[^a-zA-Z]*([a-z]\b[^a-zA-Z]*)+$`)
)

// A drawing is one walk through a grammar.
type drawing struct {
	grammar
	random     *rand.Rand
	sizes      map[string]int64
	statements []string
	err        error
}

func (d *drawing) pick(alternatives []string) string {
	return alternatives[d.random.IntN(len(alternatives))]
}

// expand writes the statements of a rule that reads input, and returns the name of its result.
func (d *drawing) expand(rule, input string) string {
	names := map[string]string{"%": input, "%in": input}
	for statement := range strings.SplitSeq(d.pick(d.rules[rule]), ";") {
		words, label := strings.Fields(statement), "%"
		if len(words) > 0 && words[0][0] == '@' {
			label, words = "%"+words[0][1:], words[1:]
		}
		switch {
		case len(words) == 0:
		case assignment.MatchString(words[0]):
			for _, word := range words {
				d.sizes[word[:1]] = d.evaluate(d.pick(strings.Split(word[2:], "|")))
			}
		case d.rules[words[0]] != nil:
			names["%"] = d.expand(words[0], names[append(words, "%")[1]])
		default:
			for i, word := range words {
				words[i] = d.word(word, names)
			}
			names["%"] = fmt.Sprint("%", len(d.statements))
			d.statements = append(d.statements, strings.Join(words, " "))
		}
		names[label] = names["%"]
	}
	return names["%"]
}

// word picks one alternative, and puts numbers in place of its sizes and labels.
func (d *drawing) word(word string, names map[string]string) string {
	word = d.pick(slices.Concat(choices([]string{word})...))
	if word[0] == '%' {
		label, output, hasOutput := strings.Cut(word, ".")
		if hasOutput {
			return names[label] + "." + output
		}
		return names[label]
	}
	return item.ReplaceAllStringFunc(word, func(text string) string {
		if !hasSize.MatchString(text) {
			return text
		}
		return strconv.FormatInt(d.evaluate(text), 10)
	})
}

func (d *drawing) evaluate(text string) int64 {
	e, err := sym.Parse(text)
	size, known := e.Eval(d.sizes)
	if err == nil && !known {
		err = fmt.Errorf("%s has no value", text)
	}
	d.err = cmp.Or(d.err, err)
	return size
}
