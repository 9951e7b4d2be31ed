package kiln

import (
	"maps"
	"slices"
	"unsafe"
)

// Attributes are a node's settings by name. The ONNX type follows the Go type, so write 1.0 for a float. A value is
// an int, int64, float32, float64 or string, a slice of one of those, or a *Tensor.
type Attributes map[string]any

const (
	attributeFloat   = 1
	attributeInt     = 2
	attributeString  = 3
	attributeTensor  = 4
	attributeFloats  = 6
	attributeInts    = 7
	attributeStrings = 8
)

func (f *frame) attributes(attributes Attributes) []cAttribute {
	var array []cAttribute
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		raw := f.attribute(name, attributes[name])
		raw.structSize, raw.name = unsafe.Sizeof(raw), f.text(name)
		f.pin(raw.data)
		array = append(array, raw)
	}
	return array
}

func (f *frame) attribute(name string, value any) cAttribute {
	switch value := value.(type) {
	case int:
		return numbers[int64](attributeInt, value)
	case int64:
		return numbers[int64](attributeInt, value)
	case []int:
		return numbers[int64](attributeInts, value...)
	case []int64:
		return numbers[int64](attributeInts, value...)
	case float32:
		return numbers[float32](attributeFloat, value)
	case float64:
		return numbers[float32](attributeFloat, value)
	case []float32:
		return numbers[float32](attributeFloats, value...)
	case []float64:
		return numbers[float32](attributeFloats, value...)
	case string:
		return cAttribute{kind: attributeString, data: unsafe.Pointer(f.text(value))}
	case []string:
		texts := make([]*byte, len(value))
		for i, text := range value {
			texts[i] = f.text(text)
		}
		return elements(attributeStrings, texts)
	case *Tensor:
		return elements(attributeTensor, f.tensors(value))
	default:
		f.fail(errorf(ErrInvalidArgument, "attribute %q is a %T, which has no ONNX type", name, value))
		return cAttribute{}
	}
}

func numbers[To int64 | float32, From int | int64 | float32 | float64](kind int32, values ...From) cAttribute {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return elements(kind, converted)
}

func elements[T any](kind int32, values []T) cAttribute {
	return cAttribute{kind: kind, data: unsafe.Pointer(unsafe.SliceData(values)), count: uintptr(len(values))}
}
