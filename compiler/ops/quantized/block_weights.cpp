// Weights of a few bits, with a scale for each block of them.
#include "compiler/ops/algebra.h"
#include "compiler/ops/compose.h"
#include "compiler/ops/op.h"
#include "compiler/ops/quantized/codes.h"
#include "compiler/ops/quantized/levels.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

int64_t code_bits(const Call& call) {
  const int64_t bits = call.count("bits", 4);
  if (bits > 8) fail(Status::InvalidModel, "attribute \"bits\" is {}, but must be at most 8", bits);
  return bits;
}

Tensor middle_level(const Call& call) {
  return full(call.stages(), {}, int_constant(DType::UInt8, 1 << (code_bits(call) - 1)));
}

// Exporters differ in which axes of these inputs they flatten.
Tensor as_matrix(const Call& call, int input, const Expr& rows, const Expr& columns) {
  const Shape shape{rows, columns};
  call.require(eq(product(call.input(input).shape()), rows * columns), "input {} must have the elements of a {} matrix",
               input, shape_text(shape));
  return reshape(call.input(input), shape);
}

// "accuracy_level" allows a lower precision, and does not ask for it.
Tensor matmul_nbits_op(const Call& call) {
  if (call.flag("weight_prepacked")) fail(Status::Unsupported, "prepacked weights are unsupported");
  const int64_t rows = call.count("N");
  const int64_t depth = call.count("K");
  const int64_t block = call.count("block_size");
  const int64_t bits = code_bits(call);
  const Expr blocks = ceil_div(depth, block);
  call.require(call.input(1).dtype() == DType::UInt8 && block % 8 == 0, "B must hold blocks of whole bytes, as uint8");
  if (call.has(4))
    call.require(call.input(4).rank() == 1 && call.stages().holds(call.input(4).dim(0) >= depth),
                 "g_idx must be a vector with a block for each of K");

  const auto spread = [&](const Tensor& per_block) {
    return view(per_block, {rows, depth}, [&](const Indices& at) {
      return Indices{at[0], call.has(4) ? checked(to_index(call.input(4)({at[1]})), blocks) : at[1] / block};
    });
  };
  const Tensor levels = unpack_codes(as_matrix(call, 1, rows, blocks * (block * bits / 8)), 1, bits, depth);
  const Tensor scale = spread(widen(as_matrix(call, 2, rows, blocks)));
  Tensor weights;
  if (!call.has(3)) {
    weights = dequantize(levels, scale, middle_level(call));
  } else if (call.input(3).dtype() == DType::UInt8) {
    const Tensor zeros = unpack_codes(as_matrix(call, 3, rows, ceil_div(blocks * bits, 8)), 1, bits, blocks);
    weights = dequantize(levels, scale, spread(zeros));
  } else {
    weights = map({levels, spread(as_matrix(call, 3, rows, blocks)), scale},
                  [&](const Exprs& v) { return (cast(scale.dtype(), v[0]) - cast(scale.dtype(), v[1])) * v[2]; });
  }

  Tensor y = compose("MatMul", {widen(call.input(0)), transpose(weights, {1, 0})});
  if (call.has(5)) {
    call.require_shape(call.input(5), {rows}, "the bias");
    y = y + widen(call.input(5));
  }
  return cast(call.input(0).dtype(), y);
}

// uint8 data holds codes along its last axis. An index that is out of range gives zeros.
Tensor gather_block_quantized_op(const Call& call) {
  Tensor levels = call.input(0);
  const Tensor scale = call.input(2);
  std::optional<Tensor> zero = optional_input(call, 3);
  const int gathered = resolve_axis(call.integer("gather_axis", 0), levels.rank());
  const int axis = resolve_axis(call.integer("quantize_axis", 1), levels.rank());
  const int last = levels.rank() - 1;
  call.require(size_of(levels.dtype()) == 1 && scale.rank() == levels.rank(),
               "the data must have at most 8 bits, and the rank of the scales");
  if (declared_dtype(levels) == DType::UInt8) {
    const int64_t bits = code_bits(call);
    levels = unpack_codes(levels, last, bits, levels.dim(last) * 8 / bits);
    if (zero) call.require_shape(*zero, replaced(scale.shape(), last, ceil_div(scale.dim(last) * bits, 8)), "input 3");
    zero = zero ? unpack_codes(*zero, last, bits, scale.dim(last))
                : full(call.stages(), scale.shape(), middle_level(call)({}));
  }
  const Tensor table = compose("DequantizeLinear", {levels, scale, zero},
                               {{"axis", int64_t{axis}}, {"block_size", call.count("block_size", 128)}});

  const Expr size = cast(DType::Int64, table.dim(gathered));
  const Tensor indices = cast(DType::Int64, call.input(1));
  const auto is_inside = [&](const Expr& i) { return (i >= -size) & (i < size); };
  const Tensor inside = map(indices, [&](const Expr& i) { return select(is_inside(i), i, 0); });
  const Tensor found = compose("Gather", {table, inside}, {{"axis", int64_t{gathered}}});
  const Tensor lined_up = unsqueeze(indices, axis_range(indices.rank(), found.rank() - gathered));
  return map(found, lined_up, [&](const Expr& value, const Expr& i) { return select(is_inside(i), value, 0); });
}

}  // namespace

Family block_weights_ops() {
  return {
      {"com.microsoft.GatherBlockQuantized",
       gather_block_quantized_op,
       {kInteger, untied(kInteger), untied(kFloat), maybe(kInteger)},
       {"bits", "block_size", "gather_axis", "quantize_axis"}},
      {"com.microsoft.MatMulNBits",
       matmul_nbits_op,
       {kFloat, untied(kInteger), kFloat, maybe(untied(kNumber)), maybe(untied(kInteger)), maybe(kFloat)},
       {"K", "N", "accuracy_level", "bits", "block_size", "weight_prepacked"}},
  };
}

}  // namespace kiln::ops
