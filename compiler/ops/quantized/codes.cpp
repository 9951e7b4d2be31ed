#include "compiler/ops/quantized/codes.h"

#include <algorithm>
#include <bit>

#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

int64_t bits_in(DType word) { return 8 * size_of(word); }

// Field `position` of those `width` bits wide that follow each other along an axis. Vector units shift 32-bit lanes
// best, so a narrow field is an int32.
Expr bit_field(const Tensor& words, int axis, const Indices& at, const Expr& position, int64_t width) {
  const int64_t word = bits_in(words.dtype());
  const DType dtype = word == 8 && width <= 16 ? DType::Int32 : DType::UInt64;
  const auto word_at = [&](const Expr& i) { return cast(dtype, words(replaced(at, axis, i))); };
  const int64_t mask = INT64_MAX >> (63 - width);
  if (word % width == 0) {
    const int64_t fields = word / width;
    return (word_at(position / fields) >> cast(dtype, position % fields * width)) & mask;
  }
  const Expr first = position * width / word;
  const Expr skipped = position * width % word;
  Expr field = word_at(first) >> cast(dtype, skipped);
  for (int64_t next = 1; (next - 1) * word < width - 1; ++next) {
    field = field | (word_at(min(first + next, words.dim(axis) - 1)) << cast(dtype, next * word - skipped));
  }
  return field & mask;
}

Expr nibble_of(DType dtype, const Expr& byte, const Expr& which) {
  const Expr bits = cast(DType::Int32, byte);
  const Expr shift = cast(DType::Int32, which * 4);
  return dtype == DType::UInt4 ? cast(DType::UInt8, (bits >> shift) & 15)
                               : cast(DType::Int8, (bits << (28 - shift)) >> 28);
}

// Each group of codes is one number in base `radix`, stored in `width` bits.
struct Grouping {
  int64_t radix = 2;
  Exprs weights;  // of each digit
  int64_t width = 1;

  int64_t size() const { return std::ssize(weights); }
  Expr words(const Expr& codes, DType word) const { return ceil_div(ceil_div(codes, size()) * width, bits_in(word)); }
};

Grouping grouping_of(const Call& call) {
  const bool has_bits = call.find<int64_t>("bits").has_value();
  if (has_bits == (call.find<int64_t>("radix") || call.find<int64_t>("group_size"))) {
    fail(Status::InvalidModel, "it needs either \"bits\", or \"radix\" and \"group_size\"");
  }
  Grouping grouping{has_bits ? int64_t{1} << std::min<int64_t>(call.count("bits"), 9) : call.count("radix")};
  if (grouping.radix < 2 || grouping.radix > 256) fail(Status::InvalidModel, "a code must have from 2 to 256 values");
  int64_t values = 1;
  for (int64_t digit = 0; digit < (has_bits ? 1 : call.count("group_size")); ++digit) {
    grouping.weights.emplace_back(values);
    if (__builtin_mul_overflow(values, grouping.radix, &values)) fail(Status::InvalidModel, "a group exceeds 63 bits");
  }
  grouping.width = std::bit_width<uint64_t>(values - 1);
  return grouping;
}

void require_words(const Call& call, DType dtype) {
  call.require(dtype == DType::UInt8 || dtype == DType::UInt32, "words must be uint8 or uint32");
}

Tensor pack_op(const Call& call) {
  const Tensor codes = call.input(0);
  const int axis = resolve_axis(call.integer("axis", -1), codes.rank());
  const DType dtype = call.find_dtype("output_type").value_or(DType::UInt8);
  call.require(codes.dtype() == DType::UInt8, "the codes must be uint8");
  require_words(call, dtype);
  const Grouping grouping = grouping_of(call);
  const Expr& count = codes.dim(axis);
  const int64_t word = bits_in(dtype);

  const auto group_value = [&](const Indices& at, const Expr& group) {
    Expr value = int_constant(DType::UInt64, 0);
    for (int64_t digit = 0; digit < grouping.size(); ++digit) {
      const Expr position = group * grouping.size() + digit;
      const Expr code = cast(DType::UInt64, codes(replaced(at, axis, min(position, count - 1))));
      value = value + select(position < count, code * cast(DType::UInt64, grouping.weights[digit]), 0);
    }
    return value;
  };
  // The groups that reach into a word have no bits in common, so their sum is their union.
  const auto share = [&](const Indices& at, const Indices& over) {
    const Expr group = at[axis] * word / grouping.width + over[0];
    const Expr offset = group * grouping.width - at[axis] * word;
    const Expr value = group_value(at, group) >> cast(DType::UInt64, max(-offset, 0));
    return cast(DType::UInt32, value << cast(DType::UInt64, max(offset, 0)));
  };
  const Shape shape = replaced(codes.shape(), axis, grouping.words(count, dtype));
  return cast(dtype, call.stages().reduce(shape, Shape{(word - 1) / grouping.width + 2}, Combiner::Sum, share));
}

Tensor unpack_op(const Call& call) {
  const Tensor words = call.input(0);
  const int axis = resolve_axis(call.integer("axis", -1), words.rank());
  require_words(call, words.dtype());
  call.require(call.input(1).rank() == 0, "the count must be a scalar");
  const Expr count = call.indices(1).front();
  const Grouping grouping = grouping_of(call);
  call.require((count >= 0) & eq(words.dim(axis), grouping.words(count, words.dtype())),
               "axis {} does not have the words for that count of codes", axis);

  const Tensor weights = call.stages().literal(DType::UInt64, {grouping.size()}, grouping.weights);
  return call.stages().compute(replaced(words.shape(), axis, count), [&](const Indices& at) {
    const Expr group = bit_field(words, axis, at, at[axis] / grouping.size(), grouping.width);
    if (grouping.size() == 1) return cast(DType::UInt8, group);
    return cast(DType::UInt8, group / cast(group.dtype(), weights({at[axis] % grouping.size()})) % grouping.radix);
  });
}

}  // namespace

Tensor unpack_codes(const Tensor& words, int axis, int64_t bits, const Expr& count) {
  if (bits == 8) return slice(words, axis, 0, count);
  return words.stages().compute(replaced(words.shape(), axis, count), [&](const Indices& at) {
    return cast(DType::UInt8, bit_field(words, axis, at, at[axis], bits));
  });
}

Tensor weight_tensor(Stages& stages, int slot, const Array& data) {
  const Tensor stored = stages.weight(slot, data);
  if (!is_nibble(data.dtype)) return stored;
  const Shape shape(data.shape().begin(), data.shape().end());
  return stages.compute(shape, [&](const Indices& at) {
    // A plain load is never folded away, which declared_dtype relies on.
    const Expr position = flatten_index(at, shape);
    return nibble_of(data.dtype, load(stored.dtype(), stored.id(), {position / 2}), position % 2);
  });
}

Tensor paired_along(const Tensor& weight, int axis) {
  const DType dtype = declared_dtype(weight);
  if (!is_nibble(dtype) || axis == weight.rank() - 1) return weight;
  const Expr& size = weight.dim(axis);
  const Tensor bytes =
      weight.stages().compute(replaced(weight.shape(), axis, ceil_div(size, 2)), [&](const Indices& at) {
        const auto code = [&](int i) {
          return cast(DType::UInt8, weight(replaced(at, axis, min(2 * at[axis] + i, size - 1))));
        };
        return (code(0) & 15) | (code(1) << 4);
      });
  return weight.stages().compute(weight.shape(), [&](const Indices& at) {
    return nibble_of(dtype, bytes(replaced(at, axis, at[axis] / 2)), at[axis] % 2);
  });
}

DType declared_dtype(const Tensor& x) {
  for (const int id : x.stage().operands()) {
    const Stage& source = x.stages()[id];
    if (source.kind == Stage::Kind::Constant && is_nibble(source.data.dtype)) return source.data.dtype;
  }
  return x.dtype();
}

Family codes_ops() {
  return {
      {"Pack", pack_op, {kInteger}, {"axis", "bits", "group_size", "output_type", "radix"}},
      {"Unpack", unpack_op, {kInteger, kIntegerList}, {"axis", "bits", "group_size", "radix"}},
  };
}

}  // namespace kiln::ops
