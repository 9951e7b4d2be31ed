#include "progress.h"

#include <unistd.h>

#include <cinttypes>
#include <cstdio>

namespace kiln::cli {
namespace {

// One line that overwrites itself, and is gone at the end.
void show_progress(void* /*user*/, int64_t done, int64_t total) {
  std::fputs("\r\x1b[K", stderr);
  if (done < total) std::fprintf(stderr, "compiling: %" PRId64 " of %" PRId64 " kernels", done, total);
}

}  // namespace

Runtime runtime_with_progress(const Options& options) {
  return Runtime(options.device, options.threads, {.progress = isatty(STDERR_FILENO) ? show_progress : nullptr});
}

}  // namespace kiln::cli
