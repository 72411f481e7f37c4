// Package testmodels generates the models in testdata/models: go test ./internal/testing/testmodels -update.
package testmodels

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const header = `<ir_version: 8, opset_import: ["" : 17], producer_name: "onnxtool">`

// An input whose name ends in ".weight" or ".bias" becomes a seeded initializer.
var samples = map[string]string{
	"classifier": `classifier (float[1,3,32,32] image, float[8,3,3,3] "stem.weight", float[8] "stem.bias",
			float[16,8,3,3] "body.weight", float[16] "body.bias", float[10,16] "head.weight", float[10] "head.bias") => (float[1,10] scores) {
		["/stem/Conv"] stem = Conv<pads = [1,1,1,1], kernel_shape = [3,3]>(image, "stem.weight", "stem.bias")
		["/stem/Relu"] active = Relu(stem)
		["/stem/MaxPool"] pooled = MaxPool<kernel_shape = [2,2], strides = [2,2], dilations = [2,2]>(active)
		["/body/Conv"] body = Conv<pads = [1,1,1,1], kernel_shape = [3,3]>(pooled, "body.weight", "body.bias")
		["/body/Relu"] features = Relu(body)
		["/head/GlobalAveragePool"] mean = GlobalAveragePool(features)
		["/head/Flatten"] flat = Flatten(mean)
		["/head/Gemm"] logits = Gemm<transB = 1, alpha = 0.5>(flat, "head.weight", "head.bias")
		["/head/Softmax"] scores = Softmax(logits)
	}`,
	"encoder": `encoder (int64[batch,sequence] tokens, float[64,16] "embed.weight", float[16] "norm.weight", float[16] "norm.bias",
			float[16,16] "query.weight", float[16,16] "out.weight") => (float[batch,sequence,16] hidden) {
		["/embed/Gather"] embedded = Gather("embed.weight", tokens)
		["/norm/LayerNormalization"] normal = LayerNormalization(embedded, "norm.weight", "norm.bias")
		["/attention/query/MatMul"] query = MatMul(normal, "query.weight")
		["/attention/Transpose"] keys = Transpose<perm = [0,2,1]>(normal)
		["/attention/MatMul"] logits = MatMul(query, keys)
		["/attention/Softmax"] weights = Softmax(logits)
		["/attention/MatMul_1"] mixed = MatMul(weights, normal)
		["/attention/out/MatMul"] projected = MatMul(mixed, "out.weight")
		["/Add"] hidden = Add(embedded, projected)
	}`,
}

func seedWeights(t *testing.T, g *graph.Graph) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, v := range g.Inputs() {
		if !strings.HasSuffix(v.Name(), ".weight") && !strings.HasSuffix(v.Name(), ".bias") {
			continue
		}
		shape, _ := v.Type().Static()
		count, _ := tensorvalue.Count(shape)
		elements := make([]float32, count)
		for i := range elements {
			elements[i] = float32(random.IntN(257)-128) / 256
		}
		value, err := tensorvalue.New(slices.Clone(shape), elements)
		if err != nil {
			t.Fatal(err)
		}
		g.RemoveInput(v)
		v.SetInitializer(graph.NewTensor(value))
	}
}

func TestSamplesAreCurrent(t *testing.T) {
	for name, text := range samples {
		m := modeltest.Parse(t, header+text)
		seedWeights(t, m.Graph())
		path := filepath.Join(testenv.Root(t), "testdata", "models", name+".onnx")
		if modeltest.Updating() {
			if _, err := m.Save(path, graph.SaveOptions{}); err != nil {
				t.Fatal(err)
			}
		}
		if stored, err := os.ReadFile(path); err != nil || !bytes.Equal(stored, modeltest.Marshal(t, m, onnxpb.Binary)) {
			t.Errorf("%s is out of date (-update rewrites it): %v", path, err)
		}
	}
}
