// kiln cache: shows or clears the disk cache.
#include <fmt/format.h>

#include <kiln/kiln.hpp>

#include "commands.h"
#include "text.h"

namespace kiln::cli {

void cache(const Options& options) {
  constexpr double kMebibyte = 1 << 20;
  const Runtime runtime;
  if (options.clear) runtime.clear_cache();
  const kiln_cache_info info = runtime.cache_info();
  if (*info.directory == '\0') return fmt::print("the disk cache is off\n");
  fmt::print("folder   {}\n", printable(info.directory));
  if (*info.problem != '\0') return fmt::print("not used: {}\n", printable(info.problem));
  fmt::print("entries  {}\n", info.entries);
  fmt::print("size     {:.1f} of {:.0f} MiB\n", static_cast<double>(info.bytes) / kMebibyte,
             static_cast<double>(info.capacity) / kMebibyte);
}

}  // namespace kiln::cli
