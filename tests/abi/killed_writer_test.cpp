// Kills a process at each point at which it changes the disk cache.
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/abi/host.h"
#include "tests/abi/models.h"
#include "tests/support/scratch_folder.h"

namespace {

int changes_to_live = 0;  // 0 for no end

bool is_last_change() {
  if (changes_to_live == 0) return false;
  return --changes_to_live == 0;
}

}  // namespace

// The library binds to these.
#pragma GCC visibility push(default)
extern "C" {

ssize_t write(int file, const void* data, size_t size) {
  if (!is_last_change()) return syscall(SYS_write, file, data, size);
  syscall(SYS_write, file, data, size / 2);
  return raise(SIGKILL);
}

int renameat(int from_folder, const char* from, int to_folder, const char* to) noexcept {
  return is_last_change() ? raise(SIGKILL) : renameat2(from_folder, from, to_folder, to, 0);
}

int unlinkat(int folder, const char* name, int flags) noexcept {
  return is_last_change() ? raise(SIGKILL) : static_cast<int>(syscall(SYS_unlinkat, folder, name, flags));
}

}  // extern "C"
#pragma GCC visibility pop

namespace kiln::test {
namespace {

class CachingHost : public Host {
 public:
  Runtime runtime_in(const ScratchFolder& folder) const {
    auto options = blank<kiln_runtime_options>();
    options.threads = 1;
    options.cache_directory = folder.path().c_str();
    return make_runtime(options);
  }

  // Returns how many kernels it had to compile.
  int64_t start_and_run(const ScratchFolder& folder) const {
    const Model model = load(biased_relu(), runtime_in(folder));
    CHECK(run(make_context(model), {view(Floats{1, 5}, {1, 2})}) == Floats{2, 4});
    return stats(model).kernels_compiled;
  }

  bool is_killed_at(int change, const ScratchFolder& folder) const {
    const pid_t child = fork();
    if (child == 0) {
      changes_to_live = change;
      start_and_run(folder);
      _exit(0);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    REQUIRE((status == 0 || WTERMSIG(status) == SIGKILL));
    return status != 0;
  }
};

TEST_CASE_FIXTURE(CachingHost, "a process that is killed while it writes the cache harms no later one") {
  for (int change = 1;; ++change) {
    CAPTURE(change);
    const ScratchFolder folder;
    if (!is_killed_at(change, folder)) {
      // The kernel and the plan are each written, renamed and counted.
      CHECK(change > 6);
      break;
    }
    start_and_run(folder);
    CHECK(start_and_run(folder) == 0);
    must(kiln_runtime_clear_cache, runtime_in(folder).get());
    CHECK(std::filesystem::is_empty(folder.path()));
  }
}

}  // namespace
}  // namespace kiln::test
