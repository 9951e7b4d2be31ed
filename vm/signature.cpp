#include "vm/signature.h"

#include <fmt/format.h>

#include <algorithm>

namespace kiln {

namespace {

std::string_view contents_of(const Array& array) { return {reinterpret_cast<const char*>(array.data), array.bytes()}; }

}  // namespace

void SignatureCopy::assign(const Program::Region& region, RegionInputs inputs) {
  types_.clear();
  contents_.clear();
  for (size_t i = 0; i < inputs.size(); ++i) {
    types_.push_back({.dtype = inputs[i]->dtype, .rank = inputs[i]->rank, .dims = inputs[i]->dims});
    if (region.inputs[i].decides_shape) contents_ += contents_of(*inputs[i]);
  }
}

bool SignatureCopy::matches(const Program::Region& region, RegionInputs inputs) const {
  std::string_view rest = contents_;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Array& input = *inputs[i];
    if (input.dtype != types_[i].dtype || input.rank != types_[i].rank) return false;
    for (int d = 0; d < input.rank; ++d) {
      if (input.dims[d] != types_[i].dims[d]) return false;
    }
    if (!region.inputs[i].decides_shape) continue;
    if (!rest.starts_with(contents_of(input))) return false;
    rest.remove_prefix(input.bytes());
  }
  return true;
}

std::vector<FreeSize> dynamic_axes(const Program& program) {
  std::vector<FreeSize> axes;
  for (int i = 0; i < program.inputs.size(); ++i) {
    const auto& shape = program.inputs[i].shape;
    for (int axis = 0; shape && axis < shape->size(); ++axis) {
      const Port::Dim& dim = (*shape)[axis];
      if (dim.is_dynamic) axes.push_back({i, axis, dim.least, dim.most, dim.typical});
    }
  }
  return axes;
}

std::vector<FreeSize> within_region(const Program::Region& region, const std::vector<FreeSize>& axes) {
  std::vector<FreeSize> sizes;
  for (FreeSize axis : axes) {
    const auto input = std::ranges::find(region.inputs, axis.input, &Program::Region::Input::slot);
    if (input == region.inputs.end() || input->decides_shape) continue;
    axis.input = static_cast<int>(input - region.inputs.begin());
    sizes.push_back(axis);
  }
  return sizes;
}

int64_t element_of(const Array& sizes, int64_t index) {
  if (!holds_sizes(sizes) || index >= sizes.elements()) return 0;
  if (sizes.dtype == DType::Int32) return reinterpret_cast<const int32_t*>(sizes.data)[index];
  return reinterpret_cast<const int64_t*>(sizes.data)[index];
}

std::vector<int64_t> numbers_of(const Array& input, bool decides_shape) {
  if (!decides_shape) return {input.shape().begin(), input.shape().end()};
  std::vector<int64_t> elements(holds_sizes(input) ? std::min(input.elements(), kMostDecidingElements) : 0);
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = element_of(input, static_cast<int64_t>(i));
  return elements;
}

std::string key_of(const Signature& signature, const Program& program) {
  std::string key = fmt::format("region {}", signature.region);
  auto free = signature.free.begin();
  for (int i = 0; i < signature.inputs.size(); ++i) {
    const Array& input = *signature.inputs[i];
    const bool decides_shape = program.regions[signature.region].inputs[i].decides_shape;
    key += ", " + (decides_shape ? type_text(input.dtype, input.shape()) : name_of(input.dtype));
    if (decides_shape && !holds_sizes(input)) key += contents_of(input);

    const std::vector<int64_t> numbers = numbers_of(input, decides_shape);
    for (int n = 0; n < numbers.size(); ++n) {
      const bool is_free = free != signature.free.end() && free->input == i && free->index == n;
      key += is_free ? fmt::format(" {}..{}~{}{}", free->least, free->most, free->typical, free->is_declared ? "!" : "")
                     : fmt::format(" {}", numbers[n]);
      free += is_free ? 1 : 0;
    }
  }
  return key;
}

}  // namespace kiln
