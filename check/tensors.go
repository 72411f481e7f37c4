package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An unreadableFile is a missing data file, which is reported once for all its tensors.
type unreadableFile struct {
	first   place
	err     error
	tensors int
}

func (c *checker) checkTensors(g *graph.Graph) {
	for v := range g.Initializers() {
		c.checkTensor(atValue(v), "", v.Initializer())
		c.checkSparse(atValue(v), "", v.SparseInitializer())
	}
	for n := range g.Nodes() {
		c.checkCompiledPart(n)
		for _, a := range n.Attrs() {
			c.checkTensorsOf(atNode(n), a)
		}
	}
}

func (c *checker) checkTensorsOf(at place, a *graph.Attribute) {
	c.checkTensor(at, a.Name(), a.Tensor())
	c.checkSparse(at, a.Name(), a.SparseTensor())
	for _, t := range a.Tensors() {
		c.checkTensor(at, a.Name(), t)
	}
	for _, s := range a.SparseTensors() {
		c.checkSparse(at, a.Name(), s)
	}
}

// inAttribute begins a message about a tensor that an attribute holds. An initializer has no attribute.
func inAttribute(name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf("attribute %q: ", name)
}

// checkTensor reports whether t, which may be nil, is sound.
func (c *checker) checkTensor(at place, attribute string, t *graph.Tensor) bool {
	if t == nil {
		return true
	}
	err := t.Check()
	switch {
	case err == nil:
		c.checkEntries(at, attribute, t)
		if c.options.Weights {
			c.checkChecksum(at, t)
			c.checkFinite(at, attribute, t)
		}
	case !t.Type().Valid():
		c.report(&invalidType, at, "%sthe tensor's element type is %d", inAttribute(attribute), int(t.Type()))
	case errors.Is(err, graph.ErrDataMissing):
		c.addUnreadable(at, t, err)
	case errors.Is(err, tensorvalue.ErrSize), errors.Is(err, tensorvalue.ErrType):
		cause, remedy := splitRemedy(err, &tensorSize)
		c.reportWith(&tensorSize, at, remedy, "%s%s", inAttribute(attribute), cause)
	default:
		cause, remedy := splitRemedy(err, &dataRefused)
		c.reportWith(&dataRefused, at, remedy, "%s%s", inAttribute(attribute), cause)
	}
	return err == nil
}

func (c *checker) checkEntries(at place, attribute string, t *graph.Tensor) {
	for _, o := range t.Objections() {
		switch {
		case !c.once("objection", attribute, o.Reason):
		case o.Runtime:
			c.reportWith(&dataRefused, at, resave, "%sONNX Runtime refuses the external data: %s", inAttribute(attribute), o.Reason)
		default:
			c.report(&dataUnportable, at, "%sPython's onnx refuses the external data: %s", inAttribute(attribute), o.Reason)
		}
	}
}

func (c *checker) checkCompiledPart(n *graph.Node) {
	part, _ := n.CompiledPart()
	if part.Location == "" || !c.once("compiled part", part.Location) {
		return
	}
	content, err := part.Content()
	rule := &dataMissing
	switch {
	case err == nil && content.Size() > 0:
		return
	case err == nil:
		c.reportWith(rule, atNode(n), "copy or download it again", "the compiled part cannot be read: %q is empty", part.Location)
		return
	case !errors.Is(err, graph.ErrDataMissing):
		rule = &dataRefused
	}
	cause, remedy := splitRemedy(err, rule)
	c.reportWith(rule, atNode(n), remedy, "the compiled part cannot be read: %s", cause)
}

func (c *checker) checkSparse(at place, attribute string, s *graph.SparseTensor) {
	if s == nil || !c.checkTensor(at, attribute, s.Values()) || !c.checkTensor(at, attribute, s.Indices()) {
		return
	}
	if err := s.Check(); err != nil {
		c.report(&sparseTensor, at, "%s%v", inAttribute(attribute), err)
	}
}

func (c *checker) addUnreadable(at place, t *graph.Tensor, err error) {
	where, _ := t.External()
	if i, known := c.unreadableAt[where.Location]; known {
		c.unreadable[i].tensors++
		return
	}
	c.unreadableAt[where.Location] = len(c.unreadable)
	c.unreadable = append(c.unreadable, unreadableFile{at, err, 1})
}

func (c *checker) reportUnreadableFiles() {
	for _, file := range c.unreadable {
		cause, remedy := splitRemedy(file.err, &dataMissing)
		if file.tensors > 1 {
			cause += fmt.Sprintf(" (%d tensors lie in it)", file.tensors)
		}
		c.reportWith(&dataMissing, file.first, remedy, "%s", cause)
	}
}

// splitRemedy parts an error of package graph from its remedy. One that has none gets the rule's.
func splitRemedy(err error, rule *Rule) (cause, remedy string) {
	var own interface{ Remedy() string }
	if !errors.As(err, &own) {
		return err.Error(), rule.Remedy
	}
	return strings.TrimSuffix(err.Error(), "; "+own.Remedy()), own.Remedy()
}
