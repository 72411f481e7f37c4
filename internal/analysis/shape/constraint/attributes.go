package constraint

import (
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Attribute checks what can be told of one attribute of n without knowing the node's inputs.
func Attribute(n *graph.Node, op *schema.Op, a *graph.Attribute) *Violation {
	s := site{node: n, op: op}
	if a.Ref() == "" {
		s.checkAttribute(a)
	}
	return s.found
}

// passesAtLoad reports whether the runtime loads a node although Attribute finds fault with a.
func passesAtLoad(n *graph.Node, a *graph.Attribute) bool {
	switch a.Name() {
	case "approximate", "batch_dims", "kv_num_heads", "num_groups", "offset_group", "output_height", "output_width", "precision", "q_num_heads",
		"reduction", "sample_size", "softmax_precision":
		return true
	case "batch_axis", "time_axis":
		return a.Int() < 0
	case "coordinate_transformation_mode":
		return n.Is("RoiAlign")
	case "group":
		return !n.Is("ConvTranspose")
	case "hidden_size":
		return n.Is("RNN")
	case "nearest_mode":
		return a.Text() == "" || ops.String(n, "mode") != "nearest"
	case "pads":
		return n.Is("Col2Im") && len(a.Ints()) > 0
	case "perm":
		return len(a.Ints()) == 0
	case "qk_matmul_output_mode":
		return n.Output(3) == nil
	case "stash_type":
		return n.Is("RMSNormalization")
	}
	return false
}

func (s *site) checkAttribute(a *graph.Attribute) {
	switch a.Name() {
	case "dilations", "kernel_shape", "output_padding", "output_shape", "pads", "strides":
		if a.Kind() == graph.AttrInts && len(a.Ints()) == 0 && s.op.Attribute("strides") != nil {
			s.failWith(AttributeValue, "give it a value for each spatial dim, or remove it", "attribute %q is empty", a.Name())
		}
	}
	if s.op.Vendor { // their attributes share names with ONNX's, but not always meanings
		if a.Kind() == graph.AttrString {
			s.checkChoices(a.Name(), a.Text())
		}
		return
	}
	switch a.Kind() {
	case graph.AttrString:
		s.checkChoices(a.Name(), a.Text())
	case graph.AttrStrings:
		s.checkChoices(a.Name(), a.Texts()...)
	case graph.AttrInt:
		s.checkRange(a.Name(), a.Int())
	case graph.AttrInts:
		s.checkRange(a.Name(), a.Ints()...)
	default:
	}
	if a.Kind() != graph.AttrInt || !namesElem(a.Name()) {
		return
	}
	unset := a.Int() == 0 && (a.Name() == "output_dtype" || a.Name() == "precision")
	if elem := tensorvalue.Type(a.Int()); !unset && (!elem.Valid() || int64(elem) != a.Int()) {
		s.fail(ElemType, "attribute %q is %d, which is no element type", a.Name(), a.Int())
	}
}

func namesElem(attribute string) bool {
	switch attribute {
	case "to", "dtype", "output_dtype", "output_datatype", "precision", "softmax_precision", "stash_type":
		return true
	}
	return false
}

func (s *site) checkChoices(name string, values ...string) {
	allowed := choices(s.op, name)
	for _, value := range values {
		matches := func(choice string) bool {
			return choice == value || (name == "activations" || s.op.Vendor) && strings.EqualFold(choice, value)
		}
		// Some exporters write an empty auto_pad for the default.
		if allowed != "" && !slices.ContainsFunc(strings.Fields(allowed), matches) && (name != "auto_pad" || value != "") {
			s.failWith(AttributeValue, "use one of "+strings.ReplaceAll(allowed, " ", ", "),
				"attribute %q is %q, which %s does not know at opset %d", name, value, s.op.Name, s.node.Opset())
			return
		}
	}
}

// choices returns the words that a string attribute may be, or "" if it is free.
func choices(op *schema.Op, attribute string) string {
	if op.Vendor {
		return vendorChoices(op, attribute)
	}
	from := func(since int, words string) string {
		if op.Since < since {
			return ""
		}
		return " " + words
	}
	switch op.Name + "." + attribute {
	case "BitShift.direction":
		return "LEFT RIGHT"
	case "DepthToSpace.mode", "SpaceToDepth.mode":
		return "DCR CRD"
	case "Gelu.approximate":
		return "none tanh"
	case "GridSample.mode": // runtimes differ on the names that opset 20 replaced
		return "nearest bilinear bicubic" + from(20, "linear cubic")
	case "GridSample.padding_mode":
		return "zeros border reflection"
	case "Pad.mode": // ONNX Runtime wraps at any opset
		return "constant reflect edge wrap"
	case "Resize.mode", "Upsample.mode":
		if op.Since == 1 {
			return "nearest bilinear"
		}
		return "nearest linear" + from(11, "cubic")
	case "Resize.coordinate_transformation_mode":
		return "half_pixel pytorch_half_pixel align_corners asymmetric tf_half_pixel_for_nn tf_crop_and_resize" + from(19, "half_pixel_symmetric")
	case "RoiAlign.mode":
		return "avg max"
	case "RoiAlign.coordinate_transformation_mode":
		return "half_pixel output_half_pixel"
	case "ScatterElements.reduction", "ScatterND.reduction":
		return "none add mul" + from(18, "max min")
	case "TensorScatter.mode":
		return "linear circular"
	case "TfIdfVectorizer.mode":
		return "TF IDF TFIDF"
	}
	return sharedChoices(attribute)
}

// sharedChoices is for the attributes that mean the same in every operator that has them.
func sharedChoices(attribute string) string {
	switch attribute {
	case "activations":
		return "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign Softplus"
	case "aggregate_function":
		return "AVERAGE SUM MIN MAX"
	case "auto_pad":
		return "NOTSET SAME_UPPER SAME_LOWER VALID"
	case "case_change_action":
		return "LOWER UPPER NONE"
	case "cast_to":
		return "TO_FLOAT TO_STRING TO_INT64"
	case "direction":
		return "forward reverse bidirectional"
	case "keep_aspect_ratio_policy":
		return "stretch not_larger not_smaller"
	case "kernel_type":
		return "LINEAR POLY RBF SIGMOID"
	case "map_form":
		return "DENSE SPARSE"
	case "nearest_mode":
		return "round_prefer_floor round_prefer_ceil floor ceil"
	case "nodes_modes":
		return "BRANCH_LEQ BRANCH_LT BRANCH_GTE BRANCH_GT BRANCH_EQ BRANCH_NEQ BRANCH_MEMBER LEAF"
	case "norm":
		return "MAX L1 L2"
	case "pixel_format":
		return "RGB BGR Grayscale"
	case "post_transform":
		return "NONE SOFTMAX LOGISTIC SOFTMAX_ZERO PROBIT"
	case "reduction":
		return "none sum mean"
	case "round_mode":
		return "up down nearest"
	}
	return ""
}

func (s *site) checkRange(name string, values ...int64) {
	least, most := allowedRange(s.op, name)
	for _, value := range values {
		switch {
		case value >= least && value <= most:
			continue
		case most == math.MaxInt64:
			s.fail(AttributeValue, "attribute %q holds %d, but must be at least %d", name, value, least)
		default:
			s.fail(AttributeValue, "attribute %q holds %d, but must be from %d to %d", name, value, least, most)
		}
		return
	}
}

// allowedRange returns the range of an integer attribute. A switch is listed only if runtimes refuse more than 0 and 1.
func allowedRange(op *schema.Op, attribute string) (least, most int64) {
	switch attribute {
	case "blocksize", "dilations", "group", "hidden_size", "kernel_shape", "min_gram_length", "max_gram_length",
		"n_targets", "num_groups", "num_outputs", "num_scan_inputs", "offset_group", "output_height", "output_width", "pooled_shape",
		"sample_size", "size", "strides", "targets":
		return 1, math.MaxInt64
	case "batch_dims", "block_size", "max_skip_count", "ngram_counts", "ngram_indexes", "num_heads", "kv_num_heads", "q_num_heads", "output_padding",
		"output_shape", "perm", "rotary_embedding_dim", "sampling_ratio", "shape", "split":
		return 0, math.MaxInt64
	case "batch_axis", "center_point_box", "exclude_outside", "exclusive", "fmod", "layout", "reverse",
		"scan_input_directions", "scan_output_directions", "storage_order", "time_axis":
		return 0, 1
	case "aggregate_function", "qk_matmul_output_mode":
		return 0, 3
	case "nodes_falsenodeids", "nodes_truenodeids", "tree_roots":
		if op.Name == "TreeEnsemble" { // elsewhere a leaf may have any
			return 0, math.MaxInt64
		}
	case "post_transform":
		return 0, 4
	case "pads":
		if op.Name != "Pad" {
			return 0, math.MaxInt64
		}
	case "p":
		if op.Name == "LpNormalization" {
			return 1, 2
		}
	}
	return math.MinInt64, math.MaxInt64
}
