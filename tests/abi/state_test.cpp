#include "tests/abi/allocation_counter.h"
#include "tests/abi/host.h"
#include "tests/abi/models.h"

namespace kiln::test {
namespace {

class StateHost : public Host {
 public:
  void start(const Context& context, const Floats& past, size_t capacity = 0) const {
    const kiln_tensor initial = view(past, {2, std::ssize(past) / 2});
    must(kiln_context_keep_state, context.get(), 0, 1, &initial, capacity);
  }

  Floats append(const Context& context, const Floats& column) const { return run(context, {view(column, {2, 1})}); }

  Floats state_of(const Context& context) const {
    auto copy = blank<kiln_tensor>();
    must(kiln_context_read_state, context.get(), 0, &copy);
    const Handle<kiln_buffer> owner(copy.buffer, kiln_buffer_release);
    return floats_of(copy);
  }
};

TEST_CASE_FIXTURE(StateHost, "a state grows from run to run, and can be read and reset") {
  for (const char* device : {"cpu", "vulkan"}) {
    for (const size_t capacity : {0, 24, 1000}) {
      const Context context = make_context(load(growing_cache(), make_runtime(1, device)));
      start(context, {}, capacity);
      CHECK(kiln_context_output_count(context.get()) == 1);
      CHECK(append(context, {1, 9}) == Floats{1, 9});
      CHECK(append(context, {5, 2}) == Floats{5, 9});
      CHECK(append(context, {3, 4}) == Floats{5, 9});
      CHECK(append(context, {0, 11}) == Floats{5, 11});
      CHECK(state_of(context) == Floats{1, 5, 3, 0, 9, 2, 4, 11});

      start(context, {-1, -2, -3, -4}, capacity);
      CHECK(append(context, {-7, 0}) == Floats{-1, 0});
      CHECK(state_of(context) == Floats{-1, -2, -7, -3, -4, 0});
    }
  }
}

TEST_CASE_FIXTURE(StateHost, "a run that fails or is abandoned leaves the state as it was") {
  const Context context = make_context(load(growing_cache()));
  start(context, {1, 2}, 1000);
  const Floats column = {8, 8};
  const kiln_tensor input = view(column, {2, 1});
  Floats too_small(1);
  CHECK(try_run(context, {input}, into(too_small)).status == KILN_INVALID_ARGUMENT);

  auto output = blank<kiln_tensor>();
  int32_t finished = 1;
  must(kiln_run_begin, context.get(), &input, 1, &output, 1, 0);
  must(kiln_run_step, context.get(), 0, &finished);
  REQUIRE(finished == 0);
  kiln_run_abandon(context.get());
  CHECK(append(context, {0, 3}) == Floats{1, 3});
  CHECK(state_of(context) == Floats{1, 0, 2, 3});
}

TEST_CASE_FIXTURE(StateHost, "a prepared context grows a state to its capacity without allocating or locking") {
  constexpr int64_t kLongest = 50;
  const Model model = load(growing_cache());
  const Context context = make_context(model);
  Floats column = {0, 0};
  const kiln_tensor input = view(column, {2, 1});
  const Tensors longest = {describe(KILN_FLOAT32, {2, kLongest}), input};
  const kiln_dynamic_axis seen{sizeof seen, 0, 1, 2, kLongest};
  must(kiln_model_prepare_dynamic, model.get(), longest.data(), 2, &seen, 1);
  SUBCASE("given") { start(context, {0, 0, 0, 0}, 2 * (kLongest + 1) * sizeof(float)); }
  SUBCASE("from the prepared shapes") { start(context, {0, 0, 0, 0}); }
  prepare(context, longest);

  Floats y(2);
  kiln_tensor output = into(y);
  int failures = 0;
  const int64_t before = allocations_so_far() + locks_so_far();
  for (int length = 2; length <= kLongest; ++length) {
    column[0] += 1;
    failures += kiln_run(context.get(), &input, 1, &output, 1, KILN_RUN_NO_COMPILE, nullptr);
  }
  const int64_t after = allocations_so_far() + locks_so_far();
  CHECK(after == before);
  CHECK(failures == 0);
  CHECK(y == Floats{kLongest - 1, 0});
}

TEST_CASE_FIXTURE(StateHost, "a wrong use of state is refused with its cause") {
  const Context context = make_context(load(growing_cache()));
  const Floats x = {1, 2};
  const kiln_tensor tensor = view(x, {2, 1});
  auto copy = blank<kiln_tensor>();
  const auto keep = [&](size_t input, size_t output, const kiln_tensor* initial, size_t capacity = 0) {
    return attempt(kiln_context_keep_state, context.get(), input, output, initial, capacity);
  };
  check_failure(attempt(kiln_context_read_state, context.get(), 0, &copy), KILN_INVALID_ARGUMENT, {"not a state"});
  check_failure(keep(2, 0, &tensor), KILN_INVALID_ARGUMENT, {"input 2"});
  check_failure(keep(0, 1, nullptr), KILN_INVALID_ARGUMENT, {"initial is null"});
  check_failure(keep(0, 1, &tensor, SIZE_MAX), KILN_INVALID_ARGUMENT, {"capacity"});
  start(context, x);
  check_failure(keep(1, 1, &tensor), KILN_INVALID_ARGUMENT, {"\"past\" is already fed by output \"present\""});
  check_failure(try_run(context, {tensor, tensor}), KILN_INVALID_ARGUMENT, {"1 inputs that are no state"});
}

}  // namespace
}  // namespace kiln::test
