#include "vm/size_history.h"

#include <algorithm>

namespace kiln {

SizeHistory::SizeHistory(const Program& program, int region) : region_(&program.regions[region]) {
  for (const FreeSize& size : within_region(*region_, dynamic_axes(program))) declare(size);
  by_ports_ = declared_;
}

std::vector<FreeSize> SizeHistory::observe(RegionInputs inputs, bool exact) {
  const auto& declarations = exact ? by_ports_ : declared_;
  std::vector<FreeSize> free;
  for (int i = 0; i < inputs.size(); ++i) {
    const std::vector<int64_t> numbers = numbers_of(*inputs[i], region_->inputs[i].decides_shape);
    Record& record =
        records_.try_emplace({i, numbers.size()}, numbers, std::vector<bool>(numbers.size())).first->second;
    for (int n = 0; n < numbers.size(); ++n) {
      const int64_t value = numbers[n];
      const auto covers = [&](const FreeSize& size) { return size.least <= value && value <= size.most; };
      if (value != record.first[n]) record.changed[n] = true;

      const auto declared = declarations.find({i, n});
      const bool is_declared = declared != declarations.end() && covers(declared->second);
      const int64_t most =
          inputs[i]->dtype == DType::Int32 && region_->inputs[i].decides_shape ? INT32_MAX : kMaxTensorBytes;
      FreeSize size = is_declared ? declared->second : FreeSize{i, n, 2, most};
      size.is_declared = is_declared;
      size.least = std::max<int64_t>(size.least, 2);
      // An element may count from the end of an axis. There it is -1 that has meanings of its own.
      if (value < 0) size = {i, n, -most, -2};
      if (covers(size) && (is_declared || (record.changed[n] && !exact))) free.push_back(size);
    }
  }
  return free;
}

}  // namespace kiln
