// The output is cut into tiles. Tiles of the input and the weights are transformed, multiplied point by point and
// summed over the channels, and the sums are transformed back. An axis that is not tiled keeps its taps in the sum.
#include "compiler/ops/winograd.h"

#include <algorithm>

#include "compiler/expr/cases.h"
#include "compiler/expr/traverse.h"
#include "compiler/ops/algebra.h"
#include "compiler/ops/quantized/products.h"
#include "compiler/ops/toom_cook.h"
#include "compiler/ops/views.h"
#include "vm/integer.h"

namespace kiln::ops {
namespace {

// The outputs in a tile along each spatial axis, where 1 means that the axis is not tiled.
using Tile = std::vector<int64_t>;

// ---- The choice of a tile ----

// Errors multiply across axes, and registers must hold most of a tile.
constexpr int64_t kMostPoints = 36;

int64_t points_along(const Slide& slide, int64_t outputs) {
  return outputs == 1 ? 1 : outputs + slide.taps->integer - 1;
}

std::vector<Tile> possible_tiles(const std::vector<Slide>& slides) {
  std::vector<std::pair<Tile, int64_t>> tiles{{{}, 1}};
  for (const Slide& slide : slides) {
    std::vector<std::pair<Tile, int64_t>> longer;
    for (const auto& [tile, points] : tiles) {
      for (const int64_t more : {1, 4, 6}) {
        const int64_t outputs = more == 1 ? 1 : more - slide.taps->integer + 1;
        const bool applies = slide.stride == 1 && slide.dilation == 1 && outputs > 1 && outputs < more;
        if ((more > 1 && !applies) || points * more > kMostPoints) continue;
        longer.emplace_back(tile, points * more).first.push_back(outputs);
      }
    }
    tiles = std::move(longer);
  }
  std::vector<Tile> found;
  for (auto& [tile, points] : tiles) found.push_back(std::move(tile));
  return found;
}

double cycles(const Tensor& x, const Tensor& w, const std::vector<Slide>& slides, const Tile& tile,
              const Throughput& core) {
  auto tiles = static_cast<double>(hint(x.dim(0)));
  double points = 1;
  double taps = 1;
  for (size_t i = 0; i < slides.size(); ++i) {
    tiles *= static_cast<double>(div_up(hint(slides[i].outputs), tile[i]));
    points *= static_cast<double>(points_along(slides[i], tile[i]));
    taps *= tile[i] == 1 ? static_cast<double>(slides[i].taps->integer) : 1;
  }
  const auto vectors = [&](int axis) { return static_cast<double>(div_up(w.dim(axis)->integer, core.lanes)); };
  const double weight_vectors = points * taps * static_cast<double>(w.dim(1)->integer) * vectors(0);
  const double multiplying = tiles * weight_vectors / core.multiply_adds;
  const double streaming = weight_vectors * static_cast<double>(core.lanes * sizeof(float)) / core.streamed_bytes;
  // A transformed vector is computed, written to the second-level cache and read again.
  constexpr double kTransform = 6;
  const double transforming = points > 1 ? tiles * points * (vectors(0) + vectors(1)) * kTransform : 0;
  // Fetching the weights overlaps with the arithmetic, but never wholly.
  return std::max(multiplying, streaming) + std::min(multiplying, streaming) / 4 + transforming;
}

// ---- The stages ----

class Tiling {
 public:
  Tiling(const Window& window, Tile tile) : window_(window), tile_(std::move(tile)) {
    for (int i = 0; i < tile_.size(); ++i) {
      if (tile_[i] == 1) continue;
      axes_.push_back(i);
      algorithms_.emplace_back(tile_[i], slide(i).taps->integer);
      points_.push_back(algorithms_.back().points());
    }
  }

  // [points..., batch, spatial..., channels], with tiles for the tiled axes.
  Tensor data(const Tensor& x) const {
    const Tensor padded = window_.covering(tile_).padded(x, constant(x.dtype(), 0));
    Shape spatial = tail(padded.shape(), 2);
    for (const int i : axes_) spatial[i] = tiles(i);
    return x.stages().compute(join({points_, {x.dim(0)}, spatial, {x.dim(1)}}), [&](const Indices& at) {
      return transform(&ToomCook::data, points_, at, [&](const Indices& within) {
        Indices source = tail(at, first_spatial());
        for (size_t t = 0; t < axes_.size(); ++t) source[axes_[t]] = source[axes_[t]] * tile_[axes_[t]] + within[t];
        return widen(padded(join({{at[axes_.size()], at.back()}, head(source, tile_.size())})));
      });
    });
  }

  // [points..., the other axes' taps..., channels, filters]
  Tensor filters(const Tensor& w) const {
    const Shape kernel = tail(w.shape(), 2);
    const Shape others = pick(kernel, other_axes(axes_, w.rank() - 2));
    return w.stages().compute(join({points_, others, {w.dim(1), w.dim(0)}}), [&](const Indices& at) {
      return transform(&ToomCook::filter, pick(kernel, axes_), at, [&](const Indices& tap) {
        const Indices rest = tail(at, axes_.size());
        return widen(w(join({{at.back(), rest[others.size()]}, interleave(head(rest, others.size()), axes_, tap)})));
      });
    });
  }

  // [points..., batch, tiles..., filters]
  Tensor products(const Tensor& data, const Tensor& filters) const {
    Shape shape = head(data.shape(), first_spatial());
    for (int i = 0; i < tile_.size(); ++i) shape.push_back(tiles(i));
    const Shape summed = tail(head(filters.shape(), filters.rank() - 1), axes_.size());
    const auto term = [&](const Indices& at, const Indices& over) {
      Indices source = replaced(at, data.rank() - 1, over.back());
      for (int tap = 0; const int i : other_axes(axes_, static_cast<int>(tile_.size())))
        source[first_spatial() + i] = at[first_spatial() + i] * slide(i).stride + over[tap++] * slide(i).dilation;
      return data(source) * filters(join({head(at, axes_.size()), over, {at.back()}}));
    };
    return data.stages().reduce(join({shape, {filters.shape().back()}}), summed, Combiner::Sum, term);
  }

  Tensor results(const Tensor& products) const {
    const Shape shape = join({{products.dim(first_spatial() - 1), products.shape().back()}, window_.output_sizes()});
    return products.stages().compute(shape, [&](const Indices& at) {
      Indices tile{at[0]};
      Indices within;
      for (int i = 0; i < tile_.size(); ++i) tile.push_back(at[2 + i] / tile_[i]);
      for (const int i : axes_) within.push_back(at[2 + i] % tile_[i]);
      return transform(&ToomCook::results, points_, within,
                       [&](const Indices& point) { return products(join({point, tile, {at[1]}})); });
    });
  }

 private:
  using Transform = Exprs (ToomCook::*)(const Exprs&) const;

  const Slide& slide(int axis) const { return window_.slides()[axis]; }
  Expr tiles(int axis) const { return ceil_div(slide(axis).outputs, tile_[axis]); }
  int first_spatial() const { return static_cast<int>(axes_.size()) + 1; }

  // Element `at` of a block of these sizes, transformed along each tiled axis. The block's first axes are `fixed`.
  Expr transform(Transform along, const Shape& sizes, const Indices& at, const Stages::Body& element,
                 const Indices& fixed = {}) const {
    if (fixed.size() == sizes.size()) return element(fixed);
    const size_t axis = sizes.size() - 1 - fixed.size();
    Exprs line;
    for (int64_t i = 0; i < sizes[axis]->integer; ++i)
      line.push_back(transform(along, sizes, at, element, join({{i}, fixed})));
    return choose(at[axis], (algorithms_[axis].*along)(line));
  }

  const Window& window_;
  Tile tile_;
  Axes axes_;  // the spatial axes that are tiled
  std::vector<ToomCook> algorithms_;
  Shape points_;
};

}  // namespace

std::optional<Tensor> winograd_convolution(const Tensor& x, const Tensor& w, const Window& window) {
  const std::optional<Throughput>& core = x.stages().throughput();
  if (!core || !w.stage().is_constant || x.stage().is_constant || widened(x.dtype()) != DType::Float32)
    return std::nullopt;
  // Levels are multiplied as integers, which is faster still.
  if (is_dequantized(x) && is_dequantized(w)) return std::nullopt;

  const std::vector<Tile> tiles = possible_tiles(window.slides());
  const auto cost = [&](const Tile& tile) { return cycles(x, w, window.slides(), tile, *core); };
  const Tile best = std::ranges::min(tiles, {}, cost);
  // Transformed weights take more memory, and tiny convolutions more launches than they save.
  constexpr double kLeastGain = 1.2;
  constexpr double kOverhead = 4000;
  if (cost(best) * kLeastGain + kOverhead > cost(tiles.front())) return std::nullopt;

  const Tiling tiling(window, best);
  return tiling.results(tiling.products(tiling.data(x), tiling.filters(w)));
}

}  // namespace kiln::ops
