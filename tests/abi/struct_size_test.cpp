// Hosts built with an earlier or a later kiln.h, whose structs are shorter or longer.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "tests/abi/host.h"
#include "tests/abi/models.h"

namespace kiln::test {
namespace {

constexpr char kUnknown = 0x5a;
constexpr size_t kWord = sizeof(size_t);

// A struct cut or padded to some size, and followed by memory that faults when it is touched.
template <class Struct>
class Resized {
 public:
  Resized(Struct value, size_t size) : length_(std::max(size, kWord)) {
    REQUIRE(mprotect(pages_ + page_, page_, PROT_NONE) == 0);
    value.struct_size = size;
    std::memset(start(), kUnknown, length_);
    std::memcpy(start(), &value, std::min(length_, sizeof value));
  }
  ~Resized() { munmap(pages_, 2 * page_); }
  Resized(const Resized&) = delete;
  Resized& operator=(const Resized&) = delete;

  Struct* get() const { return reinterpret_cast<Struct*>(start()); }
  std::string bytes() const { return {start(), length_}; }

 private:
  char* start() const { return pages_ + page_ - (length_ + kWord - 1) / kWord * kWord; }

  size_t length_;
  size_t page_ = getpagesize();
  char* pages_ = static_cast<char*>(mmap(nullptr, 2 * page_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0));
};

class Sizes : public Host {
 public:
  // For a function whose last argument before the error is a struct that it fills in.
  template <class Struct, class Function, class... Args>
  void check_fills_any_size(Function function, Args... args) const {
    const Resized<Struct> whole({}, sizeof(Struct));
    must(function, args..., whole.get());
    const std::string expected = whole.bytes() + std::string(kWord, kUnknown);
    for (size_t size = kWord; size <= expected.size(); size += kWord) {
      const Resized<Struct> part({}, size);
      must(function, args..., part.get());
      CHECK(part.get()->struct_size == size);
      CHECK(part.bytes().substr(kWord) == expected.substr(kWord, size - kWord));
    }
    for (const size_t size : {size_t{0}, kWord + 1}) {
      check_failure(attempt(function, args..., Resized<Struct>({}, size).get()), KILN_INVALID_ARGUMENT,
                    {"struct_size"});
    }
  }

  template <class Struct, class Call>
  void check_needs_all_fields(const Struct& valid, const Call& call) const {
    for (const size_t size : {size_t{0}, kWord, sizeof valid - kWord, sizeof valid + 1}) {
      check_failure(call(Resized(valid, size).get()), KILN_INVALID_ARGUMENT, {"struct_size", "sizeof(kiln_"});
    }
    const Resized longer(valid, sizeof valid + kWord);
    CHECK(call(longer.get()).message.empty());
    CHECK(longer.bytes().substr(sizeof valid) == std::string(kWord, kUnknown));
  }

  Runtime runtime = make_runtime();
  Model model = load(biased_relu(), runtime);
  Context context = make_context(model);
  Floats x = {1, 5};
  kiln_tensor input = view(x, {1, 2});
};

TEST_CASE_FIXTURE(Sizes, "a struct that kiln fills in gets the fields that both sides know") {
  run(context, {input}, KILN_RUN_PROFILE);
  check_fills_any_size<kiln_device_info>(kiln_runtime_device_info, runtime.get());
  check_fills_any_size<kiln_cache_info>(kiln_runtime_cache_info, runtime.get());
  check_fills_any_size<kiln_value_info>(kiln_model_input_info, model.get(), 0);
  check_fills_any_size<kiln_value_info>(kiln_model_output_info, model.get(), 0);
  check_fills_any_size<kiln_stats>(kiln_model_stats, model.get());
  check_fills_any_size<kiln_kernel_profile>(kiln_context_profile, context.get(), 0);
}

TEST_CASE_FIXTURE(Sizes, "options that a host's struct lacks are defaults, and those that kiln lacks are ignored") {
  const int32_t usual = kiln_runtime_threads(make_runtime(0).get());
  const kiln_runtime_options options{.threads = usual + 1};
  kiln_runtime* made = nullptr;
  for (size_t size = kWord; size <= sizeof options + kWord; size += kWord) {
    must(kiln_runtime_create, Resized(options, size).get(), &made);
    CHECK(kiln_runtime_threads(made) == (size > offsetof(kiln_runtime_options, threads) ? usual + 1 : usual));
    kiln_runtime_release(made);
  }
  for (const size_t size : {size_t{0}, kWord + 1}) {
    check_failure(attempt(kiln_runtime_create, Resized(options, size).get(), &made), KILN_INVALID_ARGUMENT,
                  {"struct_size"});
  }
}

TEST_CASE_FIXTURE(Sizes, "a tensor or an axis may be longer but not shorter") {
  Floats y(2);
  kiln_tensor output = into(y);
  check_needs_all_fields(input, [&](auto* in) { return attempt(kiln_run, context.get(), in, 1, &output, 1, 0); });
  check_needs_all_fields(output, [&](auto* out) { return attempt(kiln_run, context.get(), &input, 1, out, 1, 0); });
  check_needs_all_fields(input, [&](auto* in) { return attempt(kiln_copy, runtime.get(), in, &output); });
  check_needs_all_fields(output, [&](auto* out) { return attempt(kiln_copy, runtime.get(), &input, out); });
  check_needs_all_fields(input, [&](auto* in) { return attempt(kiln_model_prepare, model.get(), in, 1); });
  Texts texts;
  check_needs_all_fields(input, [&](auto* in) {
    return attempt(kiln_model_dump, model.get(), in, 1, nullptr, "tir", collect_text, &texts);
  });
  check_needs_all_fields(kiln_dynamic_axis{.least = 1}, [&](auto* axis) {
    return attempt(kiln_model_prepare_dynamic, model.get(), &input, 1, axis, 1);
  });
}

TEST_CASE_FIXTURE(Sizes, "what describes part of a graph may be longer but not shorter") {
  const Handle<kiln_graph> graph = make_graph_of("Neg");
  kiln_value value = 0;
  const auto add_constant_node = [&](const kiln_attribute* attribute) {
    return attempt(kiln_graph_add_node, graph.get(), "Constant", nullptr, 0, attribute, 1, &value, 1);
  };
  const auto holding = [](const kiln_tensor* tensor) {
    return kiln_attribute{sizeof(kiln_attribute), "value", tensor, 0, KILN_ATTRIBUTE_TENSOR};
  };
  check_needs_all_fields(kiln_value_info{.name = "z", .dtype = KILN_FLOAT32},
                         [&](auto* info) { return attempt(kiln_graph_add_input, graph.get(), info, &value); });
  check_needs_all_fields(input, [&](auto* in) { return attempt(kiln_graph_add_constant, graph.get(), in, &value); });
  check_needs_all_fields(holding(&input), add_constant_node);
  check_needs_all_fields(input, [&](auto* in) {
    const kiln_attribute attribute = holding(in);
    return add_constant_node(&attribute);
  });
}

}  // namespace
}  // namespace kiln::test
