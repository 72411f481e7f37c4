package live

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// A FaultKind is a way in which a provider fails on a model.
type FaultKind string

// The kinds of fault.
const (
	FaultRefusal FaultKind = "refusal" // the runtime gives an error
	FaultCrash   FaultKind = "crash"
	FaultHang    FaultKind = "hang"  // no answer within Config.Timeout
	FaultWrong   FaultKind = "wrong" // the results are not those of the CPU
)

// A Fault is what a provider does wrong with a model that runs on the CPU.
type Fault struct {
	Kind FaultKind `json:"kind"`
	// AtLoad is set if the model need not run to show it.
	AtLoad bool `json:"at_load"`
	// Message is the runtime's own, or says how wrong an output is.
	Message string `json:"message"`
	// Output names the worst one, if results are wrong. Accuracy is nil if it has another type or shape.
	Output   string    `json:"output,omitempty"`
	Accuracy *Accuracy `json:"accuracy,omitempty"`
}

// faultOf returns the fault that an error of a load or a run shows, or else the error.
func faultOf(err error, atLoad bool) (*Fault, error) {
	switch {
	case errors.Is(err, ErrTimeout):
		return &Fault{Kind: FaultHang, AtLoad: atLoad, Message: err.Error()}, nil
	case errors.Is(err, ErrCrashed):
		return &Fault{Kind: FaultCrash, AtLoad: atLoad, Message: err.Error()}, nil
	case session.IsRefusal(err):
		return &Fault{Kind: FaultRefusal, AtLoad: atLoad, Message: err.Error()}, nil
	}
	return nil, err
}

var (
	// A word, which may be a name with a path in it.
	messageWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\d_/.\-]+`) })
	// What is quoted is a name, and what is in brackets a shape or the head of a line of the log.
	messageAside = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'[^' ]*'|"[^" ]*"|\[[^][]*\]|\{[^{}]*\}`) })
	// A number, a place in memory, or a name that the runtime has made up.
	messageNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?\d|/|[_.]\d`) })
)

// wordless is true of a hang, and of a crash whose last words are only the end of a log, which tells of the whole model.
func (f *Fault) wordless() bool {
	return f.Kind == FaultHang || f.Kind == FaultCrash && !strings.Contains(f.Message, " (Assertion")
}

// signature returns what stays the same about a fault when other nodes are cut away: its message
// without numbers, and without the names that the models have.
func (f *Fault) signature(models ...*graph.Model) string {
	message := f.Message
	if f.Kind == FaultWrong || f.Kind == FaultHang {
		message = ""
	} else if f.wordless() {
		message, _, _ = strings.Cut(message, " (")
	}
	named := map[string]bool{}
	for _, m := range models {
		for g := range m.Graphs() {
			for v := range g.Values() {
				named[v.Name()] = true
			}
			for n := range g.Nodes() {
				named[n.Name()] = n.Name() != n.Op()
			}
		}
	}
	words := slices.DeleteFunc(messageWord().FindAllString(messageAside().ReplaceAllString(message, " "), -1), func(word string) bool {
		return named[strings.TrimRight(word, ".")] || messageNumber().MatchString(word)
	})
	return fmt.Sprint(f.Kind, " ", f.AtLoad, words)
}

// blamed returns the nodes of the main graph that the message names, or whose results it names.
func (f *Fault) blamed(m *graph.Model) (nodes []*graph.Node) {
	if f.Kind == FaultWrong {
		return nil
	}
	said := map[string]bool{}
	for _, word := range messageWord().FindAllString(f.Message, -1) {
		name, _, _ := strings.Cut(strings.TrimRight(word, "."), "_token_")
		said[name] = name != ""
	}
	for n := range m.Graph().Nodes() {
		if said[n.Name()] || slices.ContainsFunc(n.Outputs(), func(v *graph.Value) bool { return said[v.Name()] }) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}
