package check

import (
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// checkAttributeValue checks what can be told of one attribute of an ONNX
// operator without knowing the node's inputs. Schemas say it only in prose.
func (c *checker) checkAttributeValue(n *graph.Node, op *schema.Op, a *graph.Attribute) {
	switch a.Kind() {
	case graph.AttrString:
		c.checkChoices(n, op, a.Name(), a.Text())
	case graph.AttrStrings:
		c.checkChoices(n, op, a.Name(), a.Texts()...)
	case graph.AttrInt:
		c.checkRange(n, op, a.Name(), a.Int())
	case graph.AttrInts:
		c.checkRange(n, op, a.Name(), a.Ints()...)
	default:
	}
	if a.Kind() != graph.AttrInt || !namesElem(a.Name()) {
		return
	}
	unset := a.Int() == 0 && (a.Name() == "output_dtype" || a.Name() == "precision")
	if elem := tensorvalue.Type(a.Int()); !unset && (!elem.Valid() || int64(elem) != a.Int()) {
		c.report(&invalidType, atNode(n), "attribute %q is %d, which is no element type", a.Name(), a.Int())
	}
}

func namesElem(attribute string) bool {
	switch attribute {
	case "to", "dtype", "output_dtype", "output_datatype", "precision", "softmax_precision", "stash_type":
		return true
	}
	return false
}

func (c *checker) checkChoices(n *graph.Node, op *schema.Op, name string, values ...string) {
	allowed := choices(op, name)
	for _, value := range values {
		matches := func(choice string) bool {
			return choice == value || name == "activations" && strings.EqualFold(choice, value)
		}
		// Some exporters write an empty auto_pad for the default.
		if allowed != "" && !slices.ContainsFunc(strings.Fields(allowed), matches) && (name != "auto_pad" || value != "") {
			c.reportWith(&attributeValue, atNode(n), "use one of "+strings.ReplaceAll(allowed, " ", ", "),
				"attribute %q is %q, which %s does not know at opset %d", name, value, op.Name, n.Opset())
			return
		}
	}
}

// choices returns the words that a string attribute may be, or "" if it is free.
func choices(op *schema.Op, attribute string) string {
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

func (c *checker) checkRange(n *graph.Node, op *schema.Op, name string, values ...int64) {
	least, most := allowedRange(op, name)
	for _, value := range values {
		switch {
		case value >= least && value <= most:
			continue
		case most == math.MaxInt64:
			c.report(&attributeValue, atNode(n), "attribute %q holds %d, but must be at least %d", name, value, least)
		default:
			c.report(&attributeValue, atNode(n), "attribute %q holds %d, but must be from %d to %d", name, value, least, most)
		}
		return
	}
}

// allowedRange returns the range of an integer attribute. A switch is listed only if runtimes refuse more than 0 and 1.
func allowedRange(op *schema.Op, attribute string) (least, most int64) {
	switch attribute {
	case "blocksize", "dilations", "group", "hidden_size", "kernel_shape", "min_gram_length", "max_gram_length",
		"n_targets", "num_groups", "num_outputs", "num_scan_inputs", "offset_group", "output_height", "output_width", "pooled_shape",
		"sample_size", "size", "strides":
		return 1, math.MaxInt64
	case "batch_dims", "block_size", "max_skip_count", "ngram_counts", "ngram_indexes", "num_heads", "kv_num_heads", "q_num_heads", "output_padding",
		"output_shape", "perm", "rotary_embedding_dim", "sampling_ratio", "shape", "split":
		return 0, math.MaxInt64
	case "batch_axis", "center_point_box", "exclude_outside", "exclusive", "fmod", "layout", "reverse",
		"scan_input_directions", "scan_output_directions", "storage_order", "time_axis":
		return 0, 1
	case "aggregate_function", "qk_matmul_output_mode":
		return 0, 3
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
