package transform_test

import (
	"errors"
	"math"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

func TestSetWeightRefusesWhatTheTypeCannotHold(t *testing.T) {
	double, long, nan, inf := tensorvalue.Scalar[float64], tensorvalue.Scalar[int64], math.NaN(), math.Inf(1)
	type values = []*tensorvalue.Value
	for elem, test := range map[tensorvalue.Type]struct{ held, refused values }{
		tensorvalue.Float32:      {values{double(0.1), double(1e-300), double(-inf), double(nan), long(1 << 60)}, values{double(1e300), double(-4e38), long(1<<60 + 1), long(math.MaxInt64)}},
		tensorvalue.Float16:      {values{double(65519)}, values{double(65520), tensorvalue.Scalar[float32](-1e5), long(1 << 20)}},
		tensorvalue.BFloat16:     {values{double(3e38)}, values{tensorvalue.Scalar[float32](math.MaxFloat32)}},
		tensorvalue.Float8E4M3FN: {values{double(-450), double(nan)}, values{double(500), double(inf)}},
		tensorvalue.Float8E5M2:   {values{double(57344)}, values{double(1e5)}},
		tensorvalue.Float4E2M1:   {values{double(6.5)}, values{double(8), double(nan)}},
		tensorvalue.Float8E8M0:   {values{double(0.25)}, values{double(-2), double(1e39)}},
		tensorvalue.Int4:         {values{long(-8)}, values{long(8)}},
		tensorvalue.Int8:         {values{double(-128), double(math.Copysign(0, -1))}, values{tensorvalue.Scalar[uint8](200), double(0.5), double(nan), double(inf)}},
		tensorvalue.Uint32:       {values{long(1 << 31)}, values{tensorvalue.Scalar[int32](-1), long(1 << 32)}},
		tensorvalue.Int64:        {values{double(-(1 << 63))}, values{double(1 << 63), tensorvalue.Scalar[uint64](1 << 63)}},
		tensorvalue.Uint64:       {values{long(math.MaxInt64)}, values{long(-1), double(1 << 64)}},
		tensorvalue.Bool:         {values{long(1)}, values{long(2), double(nan)}},
		tensorvalue.Complex64:    {values{tensorvalue.Scalar(0.1 + 2i), double(0.1)}, values{tensorvalue.Scalar(1 + 1e300i), double(1e300)}},
	} {
		zero, _ := tensorvalue.Zeros(elem, nil)
		m := graph.New("g", 24)
		m.Graph().AddInitializer("w", graph.NewTensor(zero))
		for i, value := range append(test.held, test.refused...) {
			if err := transform.SetWeight(m, "w", value); (err == nil) != (i < len(test.held)) || err != nil && !errors.Is(err, tensorvalue.ErrType) {
				t.Errorf("%s %s as %s: %v", value.Type(), value.Text(0), elem, err)
			}
		}
	}
}
