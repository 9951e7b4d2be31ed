#include "compiler/plan/kernel_cache.h"

#include <fmt/core.h>

#include <atomic>
#include <future>

#include "compiler/tir/passes.h"

namespace kiln {

void KernelCache::fetch(const std::vector<const PlannedLaunch*>& launches, Specialization& result) {
  std::vector<size_t> missing;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(kernels_, [](const auto& entry) { return entry.second.expired(); });
    for (const PlannedLaunch* launch : launches) {
      result.kernels.push_back(kernels_[launch->identity].lock());
      if (!result.kernels.back()) missing.push_back(result.kernels.size() - 1);
    }
  }

  std::atomic<size_t> next = 0;
  std::atomic<int> compiled = 0;
  std::atomic<int64_t> done = 0;
  const auto compile_some = [&](bool reports) {
    for (size_t i = next++; i < missing.size(); i = next++, ++done) {
      if (reports && progress_) progress_(done, std::ssize(missing));
      const PlannedLaunch& launch = *launches[missing[i]];
      const std::string key =
          fmt::format("kernel {} {} {}", launch.identity.high, launch.identity.low, backend_->identity());
      std::optional<std::string> image = disk_.load(key);
      if (!image) {
        image = (launch.falls_back ? backend_->fallback() : *backend_).compile(tir::prepare_for_codegen(launch.kernel));
        disk_.store(key, *image);
        compiled += 1;
      }
      result.kernels[missing[i]] = backend_->load(*image);
    }
  };
  std::vector<std::future<void>> helpers;
  for (size_t t = 1; t < std::min<size_t>(threads_, missing.size()); ++t)
    helpers.push_back(std::async(compile_some, false));
  compile_some(true);
  for (std::future<void>& helper : helpers) helper.get();
  if (progress_ && !missing.empty()) progress_(done, done);

  result.kernels_compiled = compiled;
  const std::scoped_lock lock(mutex_);
  for (const size_t i : missing) kernels_[launches[i]->identity] = result.kernels[i];
}

}  // namespace kiln
