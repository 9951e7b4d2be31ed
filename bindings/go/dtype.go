package kiln

import "fmt"

// A DType is the type of a tensor's elements.
type DType int32

// The dtypes have the numbers of ONNX's TensorProto.DataType.
const (
	Float32  DType = 1
	Uint8    DType = 2
	Int8     DType = 3
	Uint16   DType = 4
	Int16    DType = 5
	Int32    DType = 6
	Int64    DType = 7
	Bool     DType = 9
	Float16  DType = 10
	Float64  DType = 11
	Uint32   DType = 12
	Uint64   DType = 13
	BFloat16 DType = 16

	Index DType = 255 // of sizes and positions inside an Op; no tensor has it
)

// Float16Bits is the encoding of an IEEE half-precision number.
type Float16Bits uint16

// BFloat16Bits is the upper half of a float32's encoding.
type BFloat16Bits uint16

// Element is the set of Go types that have a dtype.
type Element interface {
	float32 | float64 | Float16Bits | BFloat16Bits | bool |
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// DTypeOf gives the dtype of a Go type.
func DTypeOf[T Element]() DType {
	switch any(*new(T)).(type) {
	case float32:
		return Float32
	case float64:
		return Float64
	case Float16Bits:
		return Float16
	case BFloat16Bits:
		return BFloat16
	case int8:
		return Int8
	case int16:
		return Int16
	case int32:
		return Int32
	case int64:
		return Int64
	case uint8:
		return Uint8
	case uint16:
		return Uint16
	case uint32:
		return Uint32
	case uint64:
		return Uint64
	default:
		return Bool
	}
}

// String gives the library's name for the dtype, such as "float32".
func (d DType) String() string {
	if name, _ := query(kilnDTypeName, d); name != 0 {
		return stringAt(name)
	}
	return fmt.Sprintf("DType(%d)", int32(d))
}

// Size gives the bytes of one element, or 0 if d is no tensor's dtype or the library cannot be loaded.
func (d DType) Size() int {
	size, _ := query(kilnDTypeSize, d)
	return int(size)
}
