#include "targets/vulkan/batch.h"

#include "vm/integer.h"

namespace kiln::vulkan {

void Batch::add_launch(const Launch& launch, Address error_word) {
  constexpr int64_t kWord = 4;
  const auto& pipeline = static_cast<const Pipeline&>(*launch.kernel);
  // A binding cannot be empty, so the error word also stands in for a tensor without elements.
  const Range error_range{error_word, kWord};
  for (size_t i = 0; i < launch.buffers.size(); ++i) {
    const uint64_t bytes = round_up(launch.bytes(i), kWord);
    ranges.push_back(bytes > 0 ? Range{address_of(launch.buffers[i]), bytes} : error_range);
  }
  if (pipeline.checks_ranges()) ranges.push_back(error_range);
  constants.push_back(static_cast<int32_t>(launch.tasks));
  constants.insert(constants.end(), launch.sizes.begin(), launch.sizes.end());
  steps.push_back({&pipeline, pipeline.serial(), static_cast<uint32_t>(pipeline.access().size()),
                   static_cast<uint32_t>(1 + launch.sizes.size())});
}

void Batch::add_copy(const std::byte* to, const std::byte* from, size_t bytes) {
  if (bytes == 0) return;
  ranges.insert(ranges.end(), {{address_of(from), bytes}, {address_of(to), bytes}});
  steps.push_back({nullptr, 0, 2, 0});
}

}  // namespace kiln::vulkan
