package eval

import "math"

// A curve is a real function of one element.
type curve = func(float64) float64

// curveOf returns the function that builds an operator's curve from its attributes, or nil.
func curveOf(op string) func(*call) curve {
	if f := fixedCurve(op); f != nil {
		return func(*call) curve { return f }
	}
	switch op {
	case "Celu":
		return func(c *call) curve { return celu(c.float("alpha")) }
	case "Elu":
		return func(c *call) curve { return selu(c.float("alpha"), 1) }
	case "Gelu":
		return func(c *call) curve { return gelu(c.string("approximate")) }
	case "HardSigmoid":
		return func(c *call) curve { return hardSigmoid(c.float("alpha"), c.float("beta")) }
	case "LeakyRelu":
		return func(c *call) curve { return leakyRelu(c.float("alpha")) }
	case "Selu":
		return func(c *call) curve { return selu(c.float("alpha"), c.float("gamma")) }
	case "Swish":
		return func(c *call) curve { return swish(c.float("alpha")) }
	case "ThresholdedRelu":
		return func(c *call) curve { return thresholdedRelu(c.float("alpha")) }
	}
	return nil
}

// fixedCurve returns the curve of an operator that has no attributes, or nil.
func fixedCurve(op string) curve {
	switch op {
	case "Acos":
		return math.Acos
	case "Acosh":
		return math.Acosh
	case "Asin":
		return math.Asin
	case "Asinh":
		return math.Asinh
	case "Atan":
		return math.Atan
	case "Atanh":
		return math.Atanh
	case "Ceil":
		return math.Ceil
	case "Cos":
		return math.Cos
	case "Cosh":
		return math.Cosh
	case "Erf":
		return math.Erf
	case "Exp":
		return math.Exp
	case "Floor":
		return math.Floor
	case "HardSwish":
		return func(x float64) float64 { return x * min(max(x/6+0.5, 0), 1) }
	case "Log":
		return math.Log
	case "Mish":
		return func(x float64) float64 { return x * math.Tanh(softplus(x)) }
	case "Reciprocal":
		return func(x float64) float64 { return 1 / x }
	case "Round":
		return math.RoundToEven
	case "Sigmoid":
		return sigmoid
	case "Sin":
		return math.Sin
	case "Sinh":
		return math.Sinh
	case "Softplus":
		return softplus
	case "Softsign":
		return func(x float64) float64 { return x / (1 + math.Abs(x)) }
	case "Sqrt":
		return math.Sqrt
	case "Tan":
		return math.Tan
	case "Tanh":
		return math.Tanh
	}
	return nil
}

func alongCurve[T float](build func(*call) curve) kernel {
	return func(c *call) error {
		f := build(c)
		return c.emit(mapped(c, c.in[0], func(x T) T { return T(f(float64(x))) }))
	}
}

func sigmoid(x float64) float64  { return 1 / (1 + math.Exp(-x)) }
func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

func celu(alpha float64) curve {
	return func(x float64) float64 { return max(x, 0) + min(0, alpha*math.Expm1(x/alpha)) }
}

func selu(alpha, gamma float64) curve {
	return func(x float64) float64 {
		if x < 0 {
			x = alpha * math.Expm1(x)
		}
		return gamma * x
	}
}

func gelu(approximation string) curve {
	if approximation == "tanh" {
		return func(x float64) float64 {
			return x / 2 * (1 + math.Tanh(math.Sqrt2/math.SqrtPi*(x+0.044715*x*x*x)))
		}
	}
	return func(x float64) float64 { return x / 2 * (1 + math.Erf(x/math.Sqrt2)) }
}

func hardSigmoid(alpha, beta float64) curve {
	return func(x float64) float64 { return min(max(float64(alpha*x)+beta, 0), 1) }
}

func leakyRelu(alpha float64) curve {
	return func(x float64) float64 {
		if x < 0 {
			return alpha * x
		}
		return x
	}
}

func swish(alpha float64) curve { return func(x float64) float64 { return x * sigmoid(alpha*x) } }

func thresholdedRelu(alpha float64) curve {
	return func(x float64) float64 {
		if x > alpha {
			return x
		}
		return 0
	}
}
