package culprit

import (
	"cmp"
	"slices"
)

// outputWeights returns the share of each output in the error that is to be explained.
func (s *survey) outputWeights() []float64 {
	weights, sum := make([]float64, len(s.Outputs)), s.sample.Error(s.Outputs)
	for i := range s.Outputs {
		weights[i] = s.sample.Error(s.Outputs[i:i+1]) / cmp.Or(sum, 1)
	}
	return weights
}

// flow estimates the shares. Each probe keeps the part of its blame that it added, and hands the rest to its parents.
func (s *survey) flow() {
	blame := map[*probe]float64{}
	for i, weight := range s.outputWeights() {
		blame[s.probeOf[s.Outputs[i].A]] += weight
	}
	for _, p := range slices.Backward(s.probes) {
		if p.total == 0 {
			continue
		}
		passed := blame[p] * p.inherited / cmp.Or(p.inherited+p.local, 1)
		p.share = blame[p]
		for _, parent := range p.parents {
			blame[parent.probe] += passed * parent.weight
			p.share -= passed * parent.weight
		}
		if p.share = max(p.share, 0); !p.kept || p.local == 0 && len(p.parents) > 0 {
			p.share = 0
		}
	}
}
