package kiln

// A Term is a tensor or a scalar expression of one op.
type Term uint64

// An Op defines a custom op as tensor expressions, on one goroutine at a time. After a call fails the others do
// nothing, and Err and [Runtime.Register] report that failure.
type Op struct {
	builder
}

// NewOp starts a definition.
func NewOp() (*Op, error) {
	o := new(Op)
	return unless(o, check(kilnOpCreate, &o.handle.address))
}

// Close frees the definition. Runtimes keep what was registered. The result is always nil.
func (o *Op) Close() error { return o.handle.close(kilnOpRelease) }

func (o *Op) term(fn *function, arguments ...any) (result Term) {
	o.add(fn, append(arguments, &result)...)
	return result
}

// Input is the tensor that is a node's next input.
func (o *Op) Input(dtype DType, rank int) Term { return o.term(kilnOpAddInput, dtype, rank) }

// Output makes the tensor a node's next output.
func (o *Op) Output(tensor Term) { o.add(kilnOpAddOutput, tensor) }

// Require adds a condition on sizes and attributes. A run that does not meet it fails with the message.
func (o *Op) Require(condition Term, message string) { o.add(kilnOpRequire, condition, message) }

// Int is a number that takes the dtype of the operand beside it, and alone is an Index.
func (o *Op) Int(value int64) Term { return o.term(kilnOpInteger, value) }

// Real is a number that takes the dtype of the operand beside it, and alone is a Float32.
func (o *Op) Real(value float64) Term { return o.term(kilnOpReal, &value) }

// Attribute is a node's int attribute as an Index, or float one as a Float32. The fallback is a number, or 0 for none.
func (o *Op) Attribute(name string, dtype DType, fallback Term) Term {
	return o.term(kilnOpAttribute, name, dtype, fallback)
}

// Size is one of a tensor's sizes. A negative axis counts from the end.
func (o *Op) Size(tensor Term, axis int) Term { return o.term(kilnOpSize, tensor, axis) }

// Axis is an index from 0 up to the extent, for a tensor or a reduction to range over.
func (o *Op) Axis(extent Term) Term { return o.term(kilnOpAxis, extent) }

// Element reads a tensor. An index out of range fails the run with [ErrOutOfRange].
func (o *Op) Element(tensor Term, indices ...Term) Term {
	return o.term(kilnOpElement, tensor, indices)
}

// Cast converts a scalar.
func (o *Op) Cast(dtype DType, value Term) Term { return o.term(kilnOpCast, dtype, value) }

// Apply is a function of scalars, such as "add", "exp", "lt" or "select". kiln.h lists them at kiln_op_apply.
func (o *Op) Apply(function string, operands ...Term) Term {
	return o.term(kilnOpApply, function, operands)
}

// Reduce is the "sum", "product", "min" or "max" of a term over some axes.
func (o *Op) Reduce(reduction string, term Term, axes ...Term) Term {
	return o.term(kilnOpReduce, reduction, axes, term)
}

// Tensor is the tensor that is body at each point of the axes, whose extents are its shape.
func (o *Op) Tensor(body Term, axes ...Term) Term { return o.term(kilnOpTensor, axes, body) }
