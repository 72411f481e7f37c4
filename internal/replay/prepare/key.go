package prepare

import (
	"encoding/binary"
	"math"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

func appendInts(key []byte, numbers ...int64) []byte {
	for _, number := range numbers {
		key = binary.AppendVarint(key, number)
	}
	return key
}

func appendList(key []byte, list []int64) []byte {
	return appendInts(appendInts(key, int64(len(list))), list...)
}

func appendFloat(key []byte, number float32) []byte {
	return binary.LittleEndian.AppendUint32(key, math.Float32bits(number))
}

func appendText(key []byte, text string) []byte {
	return append(appendInts(key, int64(len(text))), text...)
}

func appendValue(key []byte, value *tensorvalue.Value) []byte {
	return append(appendList(appendInts(key, int64(value.Type())), value.Shape()), value.Bytes()...)
}
