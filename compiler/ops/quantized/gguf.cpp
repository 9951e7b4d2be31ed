// DequantizePacked: the block formats of GGUF files. Each is a function from a block and a place in it to a value.
#include <algorithm>

#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

Expr real(const Expr& integer) { return cast(DType::Float32, integer); }

// The fields of one block, by their offsets in bytes. Integers come as int32.
class Block {
 public:
  Block(const Tensor& bytes, Expr start) : bytes_(bytes), start_(std::move(start)) {}

  Expr byte(const Expr& at) const { return cast(DType::Int32, bytes_({start_ + at})); }
  Expr signed_byte(const Expr& at) const { return cast(DType::Int32, cast(DType::Int8, byte(at))); }
  Expr half(int at) const { return real(bitcast(DType::Float16, cast(DType::UInt16, pair(at)))); }
  Expr single(int at) const { return bitcast(DType::Float32, pair(at) | (pair(at + 2) << 16)); }

  // Code `i` of an array in which each `run` bytes hold a run of codes in their lowest bits, the next run above that,
  // and so on.
  Expr code(const Expr& at, int bits, int run, const Expr& i) const {
    const int planes = 8 / bits;
    const Expr shift = cast(DType::Int32, i / run % planes * bits);
    return (byte(at + i / (run * planes) * run + i % run) >> shift) & ((1 << bits) - 1);
  }

  Expr look_up(const Exprs& table, const Expr& code) const {
    return bytes_.stages().literal(DType::Float32, {table.size()}, table)({checked(to_index(code), table.size())});
  }

 private:
  Expr pair(int at) const { return byte(at) | (byte(at + 1) << 8); }

  Tensor bytes_;
  Expr start_;
};

Expr five_bits(const Block& b, int at, const Expr& i) { return b.code(at + 4, 4, 16, i) | (b.code(at, 1, 1, i) << 4); }

Expr nonlinear(const Block& b, const Expr& code) {
  return b.look_up({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}, code);
}

// Twice the value of an E2M1 float.
Expr doubled_fp4(const Block& b, const Expr& code) {
  return b.look_up({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}, code);
}

// Q4_K and Q5_K have a scale and a minimum of 6 bits for each 32 codes. The last four of each take their high bits
// from the bytes of the first four.
Expr with_six_bit_scales(const Block& b, const Expr& code, const Expr& i) {
  const Expr group = i / 32;
  const auto field = [&](int which) {
    const Expr shared = b.byte(4 + 4 * which + group % 4);
    const Expr low = (b.byte(12 + group % 4) >> (4 * which)) & 15;
    return real(select(group < 4, shared & 63, low | ((shared >> 6) << 4)));
  };
  return b.half(0) * field(0) * real(code) - b.half(2) * field(1);
}

Expr q2_k(const Block& b, const Expr& i) {
  const Expr scales = b.byte(i / 16);
  return b.half(80) * real(scales & 15) * real(b.code(16, 2, 32, i)) - b.half(82) * real(scales >> 4);
}

Expr q3_k(const Block& b, const Expr& i) {
  const Expr scale = (b.code(96, 4, 8, i / 16) | (b.code(104, 2, 4, i / 16) << 4)) - 32;
  return b.half(108) * real(scale) * real((b.code(32, 2, 32, i) | (b.code(0, 1, 32, i) << 2)) - 4);
}

Expr q6_k(const Block& b, const Expr& i) {
  const Expr code = (b.code(0, 4, 64, i) | (b.code(128, 2, 32, i) << 4)) - 32;
  return b.half(208) * real(b.signed_byte(192 + i / 16)) * real(code);
}

Expr iq4_xs(const Block& b, const Expr& i) {
  const Expr scale = (b.code(4, 4, 1, i / 32) | (b.code(2, 2, 1, i / 32) << 4)) - 32;
  return b.half(0) * real(scale) * nonlinear(b, b.code(8, 4, 16, i));
}

// A byte is a fraction whose digits in base 3 are codes, in runs of 32, then 16, then 4.
Expr tq1_0(const Block& b, const Expr& i) {
  const Expr at = select(i < 160, i % 32, select(i < 240, 32 + i % 16, 48 + i % 4));
  const Expr digit = select(i < 160, i / 32, select(i < 240, i / 16 - 10, i / 4 - 60));
  const Expr power = cast(DType::Int32, b.look_up({1, 3, 9, 27, 81}, digit));
  return b.half(52) * real(((((b.byte(at) * power) & 255) * 3) >> 8) - 1);
}

// The scale is 2^(e - 127), of which half is taken. That is subnormal for an e below 2.
Expr mxfp4(const Block& b, const Expr& i) {
  const Expr e = b.byte(0);
  const Expr bits = select(e < 2, int_constant(DType::Int32, 1 << 21) << e, (e - 1) << 23);
  return bitcast(DType::Float32, bits) * doubled_fp4(b, b.code(1, 4, 16, i));
}

// The scale is an unsigned E4M3 float whose NaN counts as 0, of which half is taken.
Expr nvfp4(const Block& b, const Expr& i) {
  const Expr e = b.byte(i / 16);
  const Expr normal = bitcast(DType::Float32, ((e & 127) + (119 << 3)) << 20);
  const Expr scale = select(eq(e, 127), 0, select((e & 127) < 8, real(e & 7) * 0x1p-10, normal));
  return scale * doubled_fp4(b, b.code(4, 4, 8, i));
}

struct Format {
  std::string_view name;
  int64_t elements;
  int64_t bytes;
  Expr (*decode)(const Block& b, const Expr& i);
};

#define DECODE(value) [](const Block& b, const Expr& i) { return value; }
constexpr Format kFormats[] = {
    {"gguf:q1_0", 128, 18, DECODE(select(eq(b.code(2, 1, 1, i), 0), -b.half(0), b.half(0)))},
    {"gguf:q2_0", 64, 18, DECODE(b.half(0) * real(b.code(2, 2, 1, i) - 1))},
    {"gguf:q4_0", 32, 18, DECODE(b.half(0) * real(b.code(2, 4, 16, i) - 8))},
    {"gguf:q4_1", 32, 20, DECODE(b.half(0) * real(b.code(4, 4, 16, i)) + b.half(2))},
    {"gguf:q5_0", 32, 22, DECODE(b.half(0) * real(five_bits(b, 2, i) - 16))},
    {"gguf:q5_1", 32, 24, DECODE(b.half(0) * real(five_bits(b, 4, i)) + b.half(2))},
    {"gguf:q8_0", 32, 34, DECODE(b.half(0) * real(b.signed_byte(2 + i)))},
    {"gguf:q8_1", 32, 36, DECODE(b.half(0) * real(b.signed_byte(4 + i)))},
    {"gguf:q2_k", 256, 84, q2_k},
    {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_k", 256, 144, DECODE(with_six_bit_scales(b, b.code(16, 4, 32, i), i))},
    {"gguf:q5_k", 256, 176, DECODE(with_six_bit_scales(b, b.code(48, 4, 32, i) | (b.code(16, 1, 32, i) << 4), i))},
    {"gguf:q6_k", 256, 210, q6_k},
    {"gguf:q8_k", 256, 292, DECODE(b.single(0) * real(b.signed_byte(4 + i)))},
    {"gguf:iq4_nl", 32, 18, DECODE(b.half(0) * nonlinear(b, b.code(2, 4, 16, i)))},
    {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:tq1_0", 256, 54, tq1_0},
    {"gguf:tq2_0", 256, 66, DECODE(b.half(64) * real(b.code(0, 2, 32, i) - 1))},
    {"gguf:mxfp4", 32, 17, mxfp4},
    {"gguf:nvfp4", 64, 36, nvfp4},
};
#undef DECODE

Tensor dequantize_packed_op(const Call& call) {
  const auto name = call.get<std::string>("format");
  const Format* format = std::ranges::find(kFormats, name, &Format::name);
  if (format == std::end(kFormats)) fail(Status::Unsupported, "the format \"{}\" is unsupported", name);
  const DType dtype = call.find_dtype("output_dtype").value_or(DType::Float32);
  if (!is_float(dtype)) fail(Status::InvalidModel, "attribute \"output_dtype\" must name a float type");

  const auto sizes = call.get<std::vector<int64_t>>("shape");
  const Shape shape(sizes.begin(), sizes.end());
  call.require_possible(dtype, shape);
  call.require(!sizes.empty() && sizes.back() % format->elements == 0, "the last size must be a multiple of {}",
               format->elements);
  const Tensor bytes = call.input(0);
  const Expr blocks = product(shape) / format->elements;
  call.require(bytes.dtype() == DType::UInt8, "the input must be uint8");
  call.require_shape(bytes, {blocks * format->bytes}, "the input");

  const auto decode = [&](const Indices& at) { return format->decode({bytes, at[0] * format->bytes}, at[1]); };
  return reshape(cast(dtype, call.stages().compute({blocks, format->elements}, decode)), shape);
}

}  // namespace

Family gguf_ops() {
  return {{"DequantizePacked", dequantize_packed_op, {kInteger}, {"format", "output_dtype", "shape"}}};
}

}  // namespace kiln::ops
