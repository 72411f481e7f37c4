package check

import "github.com/onnxtool/onnxtool/graph"

func (c *checker) checkConstraints(n *graph.Node) {}
