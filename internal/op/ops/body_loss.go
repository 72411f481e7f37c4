package ops

import "github.com/onnxtool/onnxtool/tensorvalue"

func likelihoodLossBody(b *bodyWriter) []string {
	target := b.along("Unsqueeze", 13, b.in(1), 1)
	var ignored, zero string
	if Has(b.node, "ignore_index") {
		first := b.op("Sub", target, target)
		ignored = b.op("Equal", b.cast(target, tensorvalue.Int64), b.ints(Int(b.node, "ignore_index")))
		target = b.op("Where", ignored, first, target)
	}
	picked := b.op("GatherElements<axis = 1>", b.in(0), target)
	if ignored != "" {
		zero = lossConstant(b, 0)
		picked = b.op("Where", ignored, zero, picked)
	}
	one := b.ints(1)
	picked = b.op("Slice", b.op("Neg", picked), b.ints(0), one, one)

	var weights string
	switch {
	case ignored != "" && b.in(2) != "":
		weights = b.along("Squeeze", 13, b.op("Where", ignored, zero, b.op("Gather", b.in(2), target)), 1)
	case ignored != "":
		weights = b.op("Where", b.along("Squeeze", 13, ignored, 1), zero, lossConstant(b, 1))
	case b.in(2) != "":
		weights = b.op("Gather", b.in(2), b.in(1))
	}
	return []string{reduceLoss(b, b.along("Squeeze", 13, picked, 1), weights)}
}

func lossConstant(b *bodyWriter, value float32) string {
	if elem := b.elem(0); elem != tensorvalue.Float32 {
		return b.cast(b.floatVector(value), elem)
	}
	return b.floatVector(value)
}

func reduceLoss(b *bodyWriter, loss, weights string) string {
	const sum = "ReduceSum<keepdims = 0>"
	if weights != "" {
		loss = b.op("Mul", loss, weights)
	}
	switch reduction := String(b.node, "reduction"); {
	case reduction == "none":
		return loss
	case reduction != "mean":
		return b.op(sum, loss)
	case weights == "":
		return b.op("ReduceMean<keepdims = 0>", loss)
	}
	return b.op("Div", b.op(sum, loss), b.op(sum, weights))
}

func crossEntropyBody(b *bodyWriter) []string {
	classesLast := b.transpose(b.op("Reshape", b.in(0), b.ints(0, 0, -1)), 0, 2, 1)
	logs := b.transpose(b.op("LogSoftmax<axis = 2>", classesLast), 0, 2, 1)
	logs = b.op("Reshape", logs, b.op("Shape", b.in(0)))
	const loss = "NegativeLogLikelihoodLoss<reduction: string = @reduction, ignore_index: int = @ignore_index>"
	outputs := []string{b.op(loss, logs, b.in(1), b.in(2))}
	if b.wants(1) {
		outputs = append(outputs, b.op("Identity", logs))
	}
	return outputs
}
