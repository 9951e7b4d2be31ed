#include "vm/pool.h"

#include <doctest/doctest.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <csignal>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/process.h"

namespace kiln::test {
namespace {

template <class Body>
void run(Pool& pool, int64_t count, Body body) {
  const Pool::Work work = [](void* state, int worker, int64_t first, int64_t last) {
    (*static_cast<Body*>(state))(worker, first, last);
  };
  pool.run(count, work, &body);
}

// The counts are plain integers, so this also relies on `run` publishing the workers' writes.
bool runs_each_task_once(Pool& pool, int64_t count) {
  std::vector<int> runs(count);
  run(pool, count, [&](int, int64_t first, int64_t last) {
    for (int64_t task = first; task < last; ++task) ++runs[task];
  });
  return std::ranges::count(runs, 1) == count;
}

// Calls `body(worker)` on every thread of the pool: each holds on to its task until all have one.
void on_every_worker(Pool& pool, const auto& body) {
  std::atomic<int> arrived = 0;
  std::atomic<bool> all_met = true;
  run(pool, pool.threads(), [&](int worker, int64_t, int64_t) {
    body(worker);
    ++arrived;
    if (!eventually([&] { return arrived == pool.threads(); })) all_met = false;
  });
  REQUIRE(all_met);
}

bool is_asleep(pid_t thread) {
  std::string id;
  std::string name;
  std::string state;
  std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat") >> id >> name >> state;
  return state == "S";
}

// Has every helper work, and returns whether they all fall asleep afterwards.
bool helpers_work_then_sleep(Pool& pool) {
  std::vector<pid_t> ids(pool.threads());
  on_every_worker(pool, [&](int worker) { ids.at(worker) = gettid(); });
  return eventually([&] { return std::all_of(ids.begin() + 1, ids.end(), is_asleep); });
}

TEST_CASE("pool: each task runs once, for any number of tasks and threads") {
  for (const int threads : {1, 2, 3, 8, 40}) {
    Pool pool(threads);
    CHECK(pool.threads() == threads);
    for (const int64_t count : {0, 1, 2, 3, 7, 63, 64, 65, 1000, 100'003}) {
      CAPTURE(threads);
      CAPTURE(count);
      CHECK(runs_each_task_once(pool, count));
    }
  }
}

TEST_CASE("pool: runs in quick succession do not mix") {
  Pool pool(3);
  int wrong = 0;
  for (int round = 0; round < 100'000; ++round) wrong += !runs_each_task_once(pool, 2 + round % 97);
  CHECK(wrong == 0);
}

TEST_CASE("pool: any count is covered by a few chunks") {
  Pool pool(3);
  std::atomic<int64_t> tasks = 0;
  std::atomic<int> chunks = 0;
  run(pool, INT64_MAX, [&](int, int64_t first, int64_t last) {
    tasks += last - first;
    ++chunks;
  });
  CHECK(tasks == INT64_MAX);
  CHECK(chunks <= 3 * 6);
}

TEST_CASE("pool: each worker starts at its own share, under a number of its own") {
  Pool pool(3);
  for (int round = 0; round < 3; ++round) {
    // A helper that is already looking for work may steal before its own share opens.
    REQUIRE(helpers_work_then_sleep(pool));
    std::array<int64_t, 3> starts = {-1, -1, -1};
    std::atomic<int> arrived = 0;
    run(pool, 300, [&](int worker, int64_t first, int64_t) {
      if (starts.at(worker) >= 0) return;
      starts.at(worker) = first;
      ++arrived;
      eventually([&] { return arrived == 3; });
    });
    CHECK(starts == std::array<int64_t, 3>{0, 100, 200});
  }
}

TEST_CASE("pool: the caller takes over what a stalled worker has not claimed") {
  Pool pool(2);
  std::atomic<int64_t> claimed_by_helper = 0;
  std::atomic<int64_t> done_by_caller = 0;
  run(pool, 200, [&](int worker, int64_t first, int64_t last) {
    if (worker == 0) {
      eventually([&] { return claimed_by_helper != 0; });
      done_by_caller += last - first;
    } else {
      claimed_by_helper += last - first;
      eventually([&] { return claimed_by_helper + done_by_caller == 200; });
    }
  });
  CHECK(claimed_by_helper > 0);
  CHECK(claimed_by_helper < 100);
}

TEST_CASE("pool: threads start with the first run that needs them and end with the pool") {
  const auto lifetime_holds = [] {
    {
      Pool pool(3);
      if (!runs_each_task_once(pool, 1) || live_threads().size() != 1) return false;
      if (!runs_each_task_once(pool, 3) || live_threads().size() != 3) return false;
    }
    return eventually([] { return live_threads().size() == 1; });
  };
  CHECK(succeeds_in_child(lifetime_holds));
}

TEST_CASE("pool: idle workers fall asleep, and a run wakes them") {
  for (const int threads : {2, 40}) {
    Pool pool(threads);
    for (int round = 0; round < 3; ++round) CHECK(helpers_work_then_sleep(pool));
  }
}

TEST_CASE("pool: several callers may share it, and a task may call it") {
  Pool pool(3);
  std::atomic<int> wrong = 0;
  {
    std::array<std::jthread, 3> callers;
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int round = 0; round < 5000; ++round) wrong += !runs_each_task_once(pool, 50);
      });
    }
  }
  on_every_worker(pool, [&](int) { wrong += !runs_each_task_once(pool, 50); });
  CHECK(wrong == 0);
}

TEST_CASE("pool: workers round as the caller of each run does") {
  Pool pool(3);
  const auto thirds = [&](int rounding) {
    std::array<float, 3> results{};
    const volatile float three = 3;
    std::fesetround(rounding);
    on_every_worker(pool, [&](int worker) { results.at(worker) = 1 / three; });
    std::fesetround(FE_TONEAREST);
    return results;
  };
  CHECK(std::ranges::count(thirds(FE_UPWARD), 0x1.555556p-2F) == 3);
  CHECK(std::ranges::count(thirds(FE_DOWNWARD), 0x1.555554p-2F) == 3);
}

#if defined(__x86_64__)
TEST_CASE("pool: workers flush subnormals exactly when the caller does") {
  constexpr unsigned kFlushToZero = 0x8000;
  const unsigned usual = __builtin_ia32_stmxcsr();
  Pool pool(2);
  for (const bool flush : {false, true, false}) {
    std::array<float, 2> halves{};
    const volatile float smallest_normal = 0x1p-126F;
    __builtin_ia32_ldmxcsr(flush ? usual | kFlushToZero : usual);
    on_every_worker(pool, [&](int worker) { halves.at(worker) = smallest_normal / 2; });
    __builtin_ia32_ldmxcsr(usual);
    CHECK(std::ranges::count(halves, flush ? 0 : 0x1p-127F) == 2);
  }
}
#endif

TEST_CASE("pool: workers block the host's signals, and the caller's mask is unchanged") {
  Pool pool(2);
  std::array<sigset_t, 2> masks{};
  on_every_worker(pool, [&](int worker) { pthread_sigmask(SIG_BLOCK, nullptr, &masks.at(worker)); });
  CHECK(sigismember(&masks[0], SIGTERM) == 0);
  CHECK(sigismember(&masks[1], SIGTERM) == 1);
  CHECK(sigismember(&masks[1], SIGSEGV) == 0);
}

TEST_CASE("pool: a forked child can use and destroy its parent's pool") {
  auto pool = std::make_unique<Pool>(3);
  on_every_worker(*pool, [](int) {});
  CHECK(succeeds_in_child([&] {
    const bool right = runs_each_task_once(*pool, 1000) && runs_each_task_once(*pool, 2);
    pool.reset();
    return right;
  }));
  CHECK(runs_each_task_once(*pool, 1000));
}

TEST_CASE("pool: it works when no thread can be started") {
  CHECK(succeeds_in_child([] {
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, size_t{1} << 60);
    pthread_setattr_default_np(&impossible);
    Pool pool(4);
    return runs_each_task_once(pool, 1000) && live_threads().size() == 1;
  }));
}

}  // namespace
}  // namespace kiln::test
