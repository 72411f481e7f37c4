package tensors_test

import (
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestMakeConvertAndRead(t *testing.T) {
	value, err := tensors.New(tensorvalue.Float16, []int64{1, 2}, []float64{1.5, -2})
	if err != nil {
		t.Fatal(err)
	}
	whole := tensors.Converted(graph.NewTensor(value), tensorvalue.Int8)
	if got := tensors.TypeOf(whole).String(); got != "int8[1,2]" {
		t.Errorf("the type is %s", got)
	}
	if got, err := tensors.Numbers(whole); err != nil || !slices.Equal(got, []float64{1, -2}) {
		t.Errorf("the numbers are %v, %v", got, err)
	}
	if got, err := tensors.ReadAll([]*graph.Tensor{nil, graph.NewTensor(value)}); err != nil || got[0] != nil || !got[1].Equal(value) {
		t.Errorf("read %v, %v", got, err)
	}
	if _, err := tensors.New(tensorvalue.Float32, []int64{3}, []int64{1}); err == nil {
		t.Error("one number filled a vector of three")
	}
}
