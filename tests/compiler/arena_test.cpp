#include "compiler/plan/arena.h"

#include <doctest/doctest.h>

#include "compiler/expr/traverse.h"

namespace kiln {
namespace {

struct Temporaries {
  int buffer(const Expr& bytes) {
    const int id = static_cast<int>(flow.buffers.size());
    flow.buffers[id] = {.dtype = DType::UInt8, .shape = {bytes}};
    return id;
  }

  void launch(std::vector<int> storage, const Expr& step = {}) {
    launches.push_back({.scheduled = {Schedule({.nests = {Nest{.step = step}}})}, .storage = std::move(storage)});
  }

  Arena plan(const Limits& limits = {}) const {
    return plan_arena(launches, flow, limits, [](const Expr& condition) { return hint(condition) != 0; });
  }

  bool overlap(const Arena& arena, int a, int b, const Substitution& sizes = {}) const {
    const auto start = [&](int id) { return hint(substitute(arena.offsets.at(id), sizes)); };
    const auto end = [&](int id) { return start(id) + hint(substitute(bytes_of(flow.buffers.at(id)), sizes)); };
    return start(a) < end(b) && start(b) < end(a);
  }

  Dataflow flow;
  std::vector<PlannedLaunch> launches;
};

TEST_SUITE("arena") {
  TEST_CASE_FIXTURE(Temporaries, "a pipeline takes turns with two aligned slots") {
    launch({buffer(100)});
    for (int i = 1; i < 6; ++i) launch({i - 1, buffer(100)});
    const Arena arena = plan();
    CHECK(arena.bytes.is(256));
    for (int i = 1; i < 6; ++i) CHECK_FALSE(overlap(arena, i - 1, i));
  }

  TEST_CASE_FIXTURE(Temporaries, "a buffer lasts until its last reader, and one with a home takes no room") {
    const int skip = buffer(64), first = buffer(64), second = buffer(64), output = buffer(1000);
    flow.homes[output] = {Dataflow::Home::Kind::Output, 0};
    launch({skip});
    launch({first});
    launch({first, second});
    launch({skip, second, output});
    const Arena arena = plan();
    CHECK(arena.bytes.is(192));
    CHECK_FALSE(overlap(arena, skip, first));
    CHECK_FALSE(overlap(arena, skip, second));
    CHECK_FALSE(arena.offsets.contains(output));
  }

  TEST_CASE_FIXTURE(Temporaries, "what a recurrence reads lasts through all its launches") {
    const int before = buffer(64), within = buffer(64);
    const Expr step = loop_var(3);
    launch({before});
    launch({before}, step);
    launch({within}, step);
    CHECK_FALSE(overlap(plan(), before, within));
  }

  TEST_CASE_FIXTURE(Temporaries, "a slot holds each tenant at every size of a symbol") {
    const Expr n = symbol({1, 1 << 20}, 10);
    const int fixed = buffer(500), beside = buffer(64), growing = buffer(n);
    launch({fixed, beside});
    launch({beside, growing});
    const Arena arena = plan();
    CHECK(arena.offsets.at(fixed) == arena.offsets.at(growing));
    for (const int size : {1, 512, 513, 100'000}) CHECK_FALSE(overlap(arena, growing, beside, {{n, size}}));
  }

  TEST_CASE_FIXTURE(Temporaries, "no buffer lies in two segments") {
    launch({buffer(600), buffer(600), buffer(200)});
    const Arena arena = plan({.alignment = 256, .segment_bytes = 1024});
    CHECK(arena.offsets == std::map<int, Expr>{{0, 0}, {1, 1024}, {2, 1792}});
  }
}

}  // namespace
}  // namespace kiln
