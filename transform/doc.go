// Package transform makes the changes that users ask of a whole model.
//
// Its functions edit a model in place unless they say otherwise; see
// graph.Model.Clone. Weights stay on disk, and large ones that a change derives
// from them are computed only as the model is saved, so save before closing.
package transform
