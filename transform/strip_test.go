package transform_test

import (
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// secrets puts lists of 70 items in a model's text. Each holds 777.
var secrets = strings.NewReplacer(
	"INTS", strings.Repeat("777, ", 69)+"777", "FLOATS", strings.Repeat("777.5, ", 69)+"777.5",
	"TEXTS", strings.Repeat(`"777", `, 69)+`"777"`, "BLOB", strings.Repeat("777", 100),
)

const secretImports = `<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3, "com.microsoft": 1, "my": 1]> `

func stripped(t *testing.T, m *graph.Model) *graph.Model {
	t.Helper()
	faults := len(ruletest.Errors(t, m))
	if !strings.Contains(string(modeltest.Marshal(t, m, onnxpb.Text))+modeltest.Text(t, m), "777") {
		t.Fatal("the model has no secret")
	}
	count, err := transform.StripWeights(m)
	if text := modeltest.Text(t, m); err != nil || count == 0 || strings.Contains(text, "777") {
		t.Fatalf("stripped %d, with %v, leaving\n%s", count, err, text)
	}
	if found := ruletest.Errors(t, m); len(found) > faults {
		t.Errorf("the result has the errors %v", found)
	}
	return m
}

func TestStripWeightsReachesEveryPlace(t *testing.T) {
	const function = ` <domain: "my", opset_import: ["": 21, "my": 1]> F `
	for name, body := range map[string]string{
		"tensor":   `{ y = my.Op<a = float[70] {FLOATS}>(x) }`,
		"tensors":  `{ y = my.Op<a: tensors = [float[70] {FLOATS}, float[1] {777}]>(x) }`,
		"lists":    `{ y = my.Op<a = [FLOATS], b = [INTS], c = [TEXTS], d = "BLOB">(x) }`,
		"unknown":  `{ h = Op<a = [FLOATS], b = [INTS]>(x) y = ai.onnx.ml.Op<a = [FLOATS]>(h) }`,
		"constant": `{ a = Constant<value_floats = [FLOATS]>() b = Constant<value_ints = [INTS]>() c = Constant<value_strings = [TEXTS]>() d = Constant<value_string = "BLOB">() y = my.Op(a, b, c, d) }`,
		"layer":    `<float[2,2] w = {777, 1, 1, 1}, float[2] b = {777, 1}> { p = MatMul(x, w) y = Add(p, b) }`,
		"embedded": `{ y = com.microsoft.EPContext<ep_cache_context = "777">(x) }`,
		"external": `{ y = com.microsoft.EPContext<embed_mode = 0, ep_cache_context = "777.bin">(x) }`,
		"subgraph": `{ y = my.Op<body = b () => (float[1,2] z) { z = my.Op<a = [FLOATS]>(x) }>(x) }`,
		"call":     `{ y = my.F<k = float[70] {FLOATS}>(x) }` + function + `<k> (p) => (q) { c = Constant<value: tensor = @k>() q = my.Op<a = [FLOATS]>(p, c) }`,
		"default":  `{ y = my.F(x) }` + function + `<k: tensor = float[70] {FLOATS}> (p) => (q) { c = Constant<value: tensor = @k>() q = my.Op(p, c) }`,
		"graph default": `{ y = my.F(x) }` + function +
			`<k: graph = b () => (float[70] z) <float[70] w = {FLOATS}> { z = my.Op<a = [FLOATS]>(w) }> (p) => (q) { q = my.Op<body: graph = @k>(p) }`,
	} {
		t.Run(name, func(t *testing.T) {
			stripped(t, modeltest.Parse(t, secretImports+`g (float[1,2] x) => (float[1,2] y) `+secrets.Replace(body)))
		})
	}
}

func TestStripWeightsReachesSparseAndTrainingTensors(t *testing.T) {
	sparse := `{ values { name: "s" dims: 1 data_type: 1 float_data: 777 } indices { dims: 1 data_type: 7 int64_data: 777 } dims: 1000 }`
	dense := `dims: 70 data_type: 1 float_data: [FLOATS]`
	m, err := graph.Unmarshal([]byte(secrets.Replace(`ir_version: 10 opset_import { version: 21 } opset_import { domain: "my" version: 1 }
		graph { name: "g" initializer { name: "w" `+dense+` } sparse_initializer `+sparse+`
			node { op_type: "Op" domain: "my" input: ["w", "s"] output: "y"
				attribute { name: "a" type: SPARSE_TENSOR sparse_tensor `+sparse+` } attribute { name: "b" type: SPARSE_TENSORS sparse_tensors `+sparse+` } } }
		training_info { algorithm { name: "step" initializer { name: "moment" `+dense+` } } update_binding { key: "w" value: "moment" } }`)), onnxpb.Text)
	if err != nil {
		t.Fatal(err)
	}
	count, err := transform.StripWeights(m)
	secret := string(tensorvalue.Scalar[float32](777.5).Bytes())
	if text := string(modeltest.Marshal(t, m, onnxpb.Text)); err != nil || count != 5 || strings.Contains(text, ": 777") ||
		strings.Contains(string(modeltest.Marshal(t, m, onnxpb.Binary)), secret) || m.Graph().Value("w").Initializer() == nil {
		t.Errorf("stripped %d, with %v, leaving\n%.2000s", count, err, text)
	}
}

func TestStrippedClassicalModelsStillRun(t *testing.T) {
	for name, body := range map[string]string{
		"linear": `(float[1,1] y) { s = ai.onnx.ml.Scaler<offset = [777.0], scale = [777.0]>(x) y = ai.onnx.ml.LinearRegressor<coefficients = [777.0, 1.0], intercepts = [777.0]>(s) }`,
		"svm":    `(float[1,1] y) { y = ai.onnx.ml.SVMRegressor<n_supports = 1, support_vectors = [777.0, 1.0], coefficients = [777.0], rho = [777.0], kernel_type = "RBF", kernel_params = [0.5, 0.0, 3.0]>(x) }`,
		"labels": `(string[1,2] y) { y = ai.onnx.ml.LabelEncoder<keys_floats = [FLOATS], values_strings = [TEXTS]>(x) }`,
		"ngrams": `(float[1,1] y) { i = Cast<to = 7>(x) y = TfIdfVectorizer<mode = "IDF", min_gram_length = 1, max_gram_length = 1, max_skip_count = 0,
			ngram_counts = [0], ngram_indexes = [0], pool_int64s = [3], weights = [777.0]>(i) }`,
		"tree": `(float[1,1] y) { y = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 1, nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2], nodes_featureids = [777, 0, 0],
			nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_values_as_tensor = float[3] {777, 0, 0}, nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0],
			target_treeids = [0, 0], target_nodeids = [1, 2], target_ids = [0, 0], target_weights = [777.0, 1.0]>(x) }`,
	} {
		t.Run(name, func(t *testing.T) {
			m := stripped(t, modeltest.Parse(t, secretImports+`g (float[1,2] x) => `+secrets.Replace(body)))
			x, _ := tensorvalue.New([]int64{1, 2}, []float32{1, 2})
			orttest.Run(t, modeltest.Marshal(t, m, onnxpb.Binary), map[string]*tensorvalue.Value{"x": x})
		})
	}
}

func TestStripWeightsLetsGoOfAPartThatACallNames(t *testing.T) {
	m := modeltest.Parse(t, secretImports+`g (float x) => (float y) { y = my.F<k = "ctx.bin">(x) }
		<domain: "my", opset_import: ["com.microsoft": 1]> F <k> (p) => (q) { q = com.microsoft.EPContext<embed_mode = 0, ep_cache_context: string = @k>(p) }`)
	if count, err := transform.StripWeights(m); err != nil || count != 1 || strings.Contains(modeltest.Text(t, m), "@k") {
		t.Errorf("stripped %d, with %v, leaving\n%s", count, err, modeltest.Text(t, m))
	}
}
