#include <numbers>

#include "compiler/ops/algebra.h"
#include "compiler/ops/fourier.h"
#include "compiler/ops/op.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

// The element of a by-value input that counts something.
Expr count_in(const Call& call, int input, std::string_view role, int least = 1) {
  const Exprs values = call.indices(input);
  call.require(values.size() == 1, "{} must be a scalar", role);
  call.require(values[0] >= least, "{} must be at least {}", role, least);
  return values[0];
}

// ---- Transforms ----

// The order that brings a signal's last axis, which has its parts, to the front, and `axis` to the back.
Axes parts_first(int axis, int rank) {
  Axes order = other_axes({axis, rank - 1}, rank);
  order.insert(order.begin(), rank - 1);
  order.push_back(axis);
  return order;
}

Tensor signal_input(const Call& call, const Tensor& x, int axis) {
  const int64_t parts = call.stages().pin(x.shape().back());
  call.require(parts == 1 || parts == 2, "the last axis must hold a real part, or a real and an imaginary one");
  return transpose(widen(reshape(x, replaced(x.shape(), x.rank() - 1, parts))), parts_first(axis, x.rank()));
}

// Undoes signal_input.
Tensor signal_output(const Call& call, const Tensor& y, int axis) {
  const Axes order = parts_first(axis, y.rank());
  const Tensor rounded = cast(call.input(0).dtype(), y);
  return view(rounded, interleave({}, order, y.shape()), [&](const Indices& at) { return pick(at, order); });
}

// Cuts the last axis, or pads it with zeros.
Tensor with_length(const Tensor& x, const Expr& length) {
  const int axis = x.rank() - 1;
  if (x.stages().holds(length <= x.dim(axis))) return slice(x, axis, 0, length);
  const Exprs none(x.rank(), 0);
  return pad(x, none, replaced(none, axis, length - x.dim(axis)), constant(x.dtype(), 0));
}

Tensor forward(const Call& call, const Tensor& x, bool one_sided) {
  call.require(!one_sided || x.dim(0).is(1), "a one-sided transform needs a real signal");
  const Tensor spectrum = fourier_transform(x, false);
  return one_sided ? with_length(spectrum, x.shape().back() / 2 + 1) : spectrum;
}

Tensor inverse(const Tensor& spectrum) {
  const Expr length = cast(spectrum.dtype(), spectrum.shape().back());
  return map(fourier_transform(spectrum, true), [&](const Expr& v) { return v / length; });
}

// The spectrum of a real signal: its upper half mirrors the lower, conjugated.
Tensor both_sides(const Tensor& lower, const Expr& length) {
  const int axis = lower.rank() - 1;
  return lower.stages().compute(replaced(lower.shape(), axis, length), [&](const Indices& at) {
    const Expr element = lower(replaced(at, axis, min(at[axis], length - at[axis])));
    return select(eq(at[0], 1) & (2 * at[axis] > length), -element, element);
  });
}

// The axis is an attribute before opset 20, with another default.
int dft_axis(const Call& call) {
  const int rank = call.input(0).rank();
  const Exprs given = call.has(2) ? call.indices(2) : Exprs{call.integer("axis", call.opset() < 20 ? 1 : -2)};
  call.require(given.size() == 1, "the axis must be a scalar");
  const int axis = resolve_axes(call.stages(), given, rank)[0];
  call.require(axis != rank - 1, "the last axis holds the real and imaginary parts, so cannot be transformed");
  return axis;
}

Tensor dft_op(const Call& call) {
  const int axis = dft_axis(call);
  const Tensor x = signal_input(call, call.input(0), axis);
  const bool gives_reals = call.flag("inverse") && call.flag("onesided");
  const Expr usual_length = gives_reals ? 2 * (x.shape().back() - 1) : x.shape().back();
  const Expr length = call.has(1) ? count_in(call, 1, "dft_length") : usual_length;
  call.require(length > 0, "the signal is empty");

  if (!call.flag("inverse"))
    return signal_output(call, forward(call, with_length(x, length), call.flag("onesided")), axis);
  if (!gives_reals) return signal_output(call, inverse(with_length(x, length)), axis);
  return signal_output(call, slice(inverse(both_sides(with_length(x, length / 2 + 1), length)), 0, 0, 1), axis);
}

Tensor stft_op(const Call& call) {
  // PyTorch exports a real signal without the last axis.
  const Tensor signal = call.input(0).rank() == 2 ? unsqueeze(call.input(0), {2}) : call.input(0);
  call.require(signal.rank() == 3, "the signal must have 2 or 3 axes");
  const Tensor x = signal_input(call, signal, 1);
  const Expr step = count_in(call, 1, "frame_step");
  const Expr usual_length = call.has(2) ? product(call.input(2).shape()) : x.dim(2);
  const Expr length = call.has(3) ? count_in(call, 3, "frame_length") : usual_length;
  call.require((length > 0) & (length <= x.dim(2)), "a frame must not be empty, or longer than the signal");

  Tensor frames = view(x, {x.dim(0), x.dim(1), (x.dim(2) - length) / step + 1, length},
                       [&](const Indices& at) { return Indices{at[0], at[1], at[2] * step + at[3]}; });
  if (call.has(2)) {
    call.require_shape(call.input(2), {length}, "the window");
    frames = frames * widen(call.input(2));
  }
  return signal_output(call, forward(call, frames, call.flag("onesided", true)), 2);
}

// ---- Windows and filters ----

DType output_dtype(const Call& call) { return call.find_dtype("output_datatype").value_or(DType::Float32); }

// The sum of coefficients[k] cos(k angle) over one turn. A symmetric window of one element is its own peak.
Tensor cosine_window(const Call& call, const std::vector<double>& coefficients) {
  const Expr size = count_in(call, 0, "the size", 0);
  const Expr period = call.flag("periodic", true) ? size : size - 1;
  return call.stages().compute({size}, [&](const Indices& at) {
    const Expr turn = select(period > 0, cast(DType::Float64, at[0]) / cast(DType::Float64, period), 0.5);
    Expr total = constant(DType::Float64, coefficients[0]);
    for (int k = 1; k < coefficients.size(); ++k)
      total = total + coefficients[k] * cos(2 * std::numbers::pi * k * turn);
    return cast(output_dtype(call), total);
  });
}

Tensor blackman_window_op(const Call& call) { return cosine_window(call, {0.42, -0.5, 0.08}); }
Tensor hann_window_op(const Call& call) { return cosine_window(call, {0.5, -0.5}); }

Tensor hamming_window_op(const Call& call) {
  if (call.opset() < 29) return cosine_window(call, {25.0 / 46, -21.0 / 46});
  return cosine_window(call, {call.real("alpha", 0.54F), -call.real("beta", 0.46F)});
}

// Triangles whose corners are evenly spaced in log(1 + hertz / 700) and then snapped to bins, as in ONNX's own tests.
Tensor mel_weight_matrix_op(const Call& call) {
  const Expr bands = count_in(call, 0, "num_mel_bins", 0);
  const Expr length = count_in(call, 1, "dft_length");
  const auto real = [](const Expr& v) { return cast(DType::Float64, v); };
  const Tensor corners = call.stages().compute({bands + 2}, [&](const Indices& at) {
    const Expr low = log1p(real(call.scalar(3)) / 700);
    const Expr high = log1p(real(call.scalar(4)) / 700);
    const Expr hertz = 700 * expm1(low + real(at[0]) * ((high - low) / real(bands + 2)));
    return floor(real(length + 1) * hertz / real(call.scalar(2)));
  });
  return call.stages().compute({length / 2 + 1, bands}, [&](const Indices& at) {
    const Expr bin = real(at[0]);
    const Expr peak = corners({at[1] + 1});
    const Expr foot = select(bin < peak, corners({at[1]}), corners({at[1] + 2}));
    return cast(output_dtype(call), select(eq(bin, peak), 1, max(1 - abs(bin - peak) / abs(foot - peak), 0)));
  });
}

}  // namespace

Family signal_ops() {
  return {
      {"BlackmanWindow", blackman_window_op, {kIntegerList}, {"output_datatype", "periodic"}},
      {"DFT", dft_op, {kFloat, maybe(kIntegerList), maybe(kIntegerList)}, {"axis", "inverse", "onesided"}},
      {"HammingWindow", hamming_window_op, {kIntegerList}, {"alpha", "beta", "output_datatype", "periodic"}},
      {"HannWindow", hann_window_op, {kIntegerList}, {"output_datatype", "periodic"}},
      {"MelWeightMatrix",
       mel_weight_matrix_op,
       {kIntegerList, kIntegerList, untied(kInteger), kFloat, kFloat},
       {"output_datatype"}},
      {"STFT", stft_op, {kFloat, kIntegerList, maybe(kFloat), maybe(kIntegerList)}, {"onesided"}},
  };
}

}  // namespace kiln::ops
