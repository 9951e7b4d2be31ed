// The graph builder and custom ops, as a host in C uses them. tests/python checks their results more widely.
#include "tests/abi/host.h"

namespace kiln::test {
namespace {

using Terms = std::vector<kiln_term>;

class Builder : public Host {
 public:
  Builder() {
    kiln_graph* new_graph = nullptr;
    must(kiln_graph_create, 0, &new_graph);
    graph.reset(new_graph);
    kiln_op* new_op = nullptr;
    must(kiln_op_create, &new_op);
    op.reset(new_op);
  }

  // Calls a function that gives a kiln_value or a kiln_term.
  template <class Function, class... Args>
  uint64_t made(Function function, Args... args) const {
    uint64_t result = 0;
    must(function, args..., &result);
    REQUIRE(result != 0);
    return result;
  }

  kiln_value vector_input(const char* name) const {
    const kiln_value_info info{sizeof info, name, KILN_FLOAT32, 1, {-1}, {"n"}};
    return made(kiln_graph_add_input, graph.get(), &info);
  }

  kiln_value add_node(const char* name, const std::vector<kiln_value>& inputs,
                      const std::vector<kiln_attribute>& attributes = {}) const {
    kiln_value output = 0;
    must(kiln_graph_add_node, graph.get(), name, inputs.data(), inputs.size(), attributes.data(), attributes.size(),
         &output, 1);
    return output;
  }

  Model finish(kiln_value output) const {
    must(kiln_graph_add_output, graph.get(), "y", output);
    kiln_model* model = nullptr;
    must(kiln_model_build, runtime.get(), graph.get(), &model);
    return {model, kiln_model_release};
  }

  kiln_term integer(int64_t value) const { return made(kiln_op_integer, op.get(), value); }
  kiln_term apply(const char* function, const Terms& operands) const {
    return made(kiln_op_apply, op.get(), function, operands.data(), operands.size());
  }

  // y[i] = scale * (x[0] + ... + x[i]) / (i + 1), for an x that is not empty.
  void define_running_mean() const {
    const kiln_term x = made(kiln_op_add_input, op.get(), KILN_FLOAT32, 1);
    const kiln_term n = made(kiln_op_size, op.get(), x, -1);
    must(kiln_op_require, op.get(), apply("lt", {integer(0), n}), "there is nothing to average");
    const double one = 1;
    const kiln_term scale =
        made(kiln_op_attribute, op.get(), "scale", KILN_FLOAT32, made(kiln_op_real, op.get(), &one));

    const kiln_term i = made(kiln_op_axis, op.get(), n);
    const kiln_term count = apply("add", {i, integer(1)});
    const kiln_term k = made(kiln_op_axis, op.get(), count);
    const kiln_term total = made(kiln_op_reduce, op.get(), "sum", &k, 1, made(kiln_op_element, op.get(), x, &k, 1));
    const kiln_term mean = apply("div", {total, made(kiln_op_cast, op.get(), KILN_FLOAT32, count)});
    must(kiln_op_add_output, op.get(), made(kiln_op_tensor, op.get(), &i, 1, apply("mul", {scale, mean})));
  }

  template <class Function, class... Args>
  void refuses(std::string_view phrase, Function function, Args... args) const {
    check_failure(attempt(function, args...), KILN_INVALID_ARGUMENT, {phrase});
  }

  Runtime runtime = make_runtime();
  Handle<kiln_graph> graph{nullptr, kiln_graph_release};
  Handle<kiln_op> op{nullptr, kiln_op_release};
};

TEST_CASE_FIXTURE(Builder, "a built model copies its constants, outlives its graph, and has one plan for a range") {
  Floats offset{10};
  const kiln_tensor constant = view(offset, {1});
  const kiln_value x = vector_input("x");
  must(kiln_graph_declare_dimension, graph.get(), "n", 2, 4, 3);
  const kiln_value sum = add_node("Add", {x, made(kiln_graph_add_constant, graph.get(), &constant)});
  offset[0] = 0;

  kiln_graph_retain(graph.get());
  kiln_graph_release(graph.get());
  const Model model = finish(sum);
  graph.reset();
  const Context context = make_context(model);
  CHECK(run(context, {view(Floats{1, 2}, {2})}) == Floats{11, 12});
  CHECK(run(context, {view(Floats{1, 2, 3, 4}, {4})}) == Floats{11, 12, 13, 14});
  CHECK(stats(model).plans_built == 1);
  check_failure(try_run(context, {view(Floats(5), {5})}), KILN_INVALID_ARGUMENT, {"\"x\""});
}

TEST_CASE_FIXTURE(Builder, "an array of attributes is read at the distance of its first struct_size") {
  struct Newer {
    kiln_attribute known;
    int64_t unknown;
  };
  const float alpha = 0.125;
  const float beta = 0.25;
  const Newer attributes[] = {{{sizeof(Newer), "alpha", &alpha, 0, KILN_ATTRIBUTE_FLOAT}},
                              {{sizeof(Newer), "beta", &beta, 0, KILN_ATTRIBUTE_FLOAT}}};
  const kiln_value x = vector_input("x");
  kiln_value y = 0;
  must(kiln_graph_add_node, graph.get(), "HardSigmoid", &x, 1, &attributes[0].known, 2, &y, 1);
  CHECK(run(make_context(finish(y)), {view(Floats{0, 2}, {2})}) == Floats{0.25, 0.5});
}

TEST_CASE_FIXTURE(Builder, "a custom op outlives its handle and its runtime") {
  define_running_mean();
  kiln_op_retain(op.get());
  kiln_op_release(op.get());
  must(kiln_runtime_register_op, runtime.get(), "RunningMean", op.get());
  op.reset();

  const float scale = 2;
  const kiln_value once = add_node("RunningMean", {vector_input("x")});
  const Model model =
      finish(add_node("RunningMean", {once}, {{sizeof(kiln_attribute), "scale", &scale, 0, KILN_ATTRIBUTE_FLOAT}}));
  runtime.reset();
  const Context context = make_context(model);
  CHECK(run(context, {view(Floats{2, 6, 10}, {3})}) == Floats{4, 6, 8});
  check_failure(try_run(context, {view(Floats{}, {0})}), KILN_INVALID_ARGUMENT, {"there is nothing to average"});
}

TEST_CASE_FIXTURE(Builder, "a graph refuses bad arguments and stays usable") {
  const kiln_value x = vector_input("x");
  kiln_value y = 0;
  kiln_model* model = nullptr;
  const auto refuses_attribute = [&](std::string_view phrase, const std::vector<kiln_attribute>& list) {
    refuses(phrase, kiln_graph_add_node, graph.get(), "Elu", &x, 1, list.data(), list.size(), &y, 1);
  };
  const float one = 1;
  const kiln_attribute alpha{sizeof alpha, "alpha", &one, 0, KILN_ATTRIBUTE_FLOAT};
  refuses_attribute("given twice", {alpha, alpha});
  refuses_attribute("struct_size", {{}});
  refuses_attribute("name is null", {blank<kiln_attribute>()});
  refuses_attribute("data is null", {{sizeof alpha, "alpha", nullptr, 2, KILN_ATTRIBUTE_FLOATS}});
  refuses_attribute("no KILN_ATTRIBUTE_", {{sizeof alpha, "alpha", &one, 0, 5}});

  const kiln_value_info untyped{sizeof untyped, "z"};
  const kiln_tensor no_data = describe(KILN_FLOAT32, {2});
  refuses("graph is null", kiln_graph_create, 0, nullptr);
  refuses("graph is null", kiln_graph_add_input, nullptr, &untyped, &y);
  refuses("no KILN_ dtype", kiln_graph_add_input, graph.get(), &untyped, &y);
  refuses("name is null", kiln_graph_declare_dimension, graph.get(), nullptr, 0, 0, 0);
  refuses("null data", kiln_graph_add_constant, graph.get(), &no_data, &y);
  refuses("inputs is null", kiln_graph_add_node, graph.get(), "Relu", nullptr, 1, nullptr, 0, &y, 1);
  refuses("outputs is null", kiln_graph_add_node, graph.get(), "Relu", &x, 1, nullptr, 0, nullptr, 1);
  refuses("does not belong", kiln_graph_add_output, graph.get(), "y", 0);
  refuses("does not belong", kiln_graph_add_output, graph.get(), "y", x + 1);
  refuses("runtime is null", kiln_model_build, nullptr, graph.get(), &model);
  kiln_graph_retain(nullptr);
  kiln_graph_release(nullptr);

  CHECK(run(make_context(finish(add_node("Neg", {x}))), {view(Floats{1, 2}, {2})}) == Floats{-1, -2});
}

TEST_CASE_FIXTURE(Builder, "an op refuses bad arguments and stays usable") {
  const kiln_value x = vector_input("x");
  const kiln_term two = integer(2);
  const kiln_term i = made(kiln_op_axis, op.get(), two);
  kiln_term result = 0;
  refuses("op is null", kiln_op_create, nullptr);
  refuses("op is null", kiln_op_integer, nullptr, 1, &result);
  refuses("result is null", kiln_op_integer, op.get(), 1, nullptr);
  refuses("value is null", kiln_op_real, op.get(), nullptr, &result);
  refuses("cannot hold indices", kiln_op_add_input, op.get(), KILN_INDEX, 1, &result);
  refuses("must be an index or float32", kiln_op_attribute, op.get(), "a", KILN_INT8, 0, &result);
  refuses("must be a number", kiln_op_attribute, op.get(), "a", KILN_INDEX, i, &result);
  refuses("must be a tensor", kiln_op_size, op.get(), two, 0, &result);
  refuses("must be a tensor", kiln_op_element, op.get(), two, nullptr, 0, &result);
  refuses("must be a tensor", kiln_op_add_output, op.get(), two);
  refuses("does not belong", kiln_op_axis, op.get(), x, &result);
  refuses("8 is no KILN_ dtype", kiln_op_cast, op.get(), 8, two, &result);
  refuses("there are add, sub", kiln_op_apply, op.get(), "tan", &two, 1, &result);
  refuses("add takes 2 operands", kiln_op_apply, op.get(), "add", &two, 1, &result);
  refuses("no reduction \"mean\"", kiln_op_reduce, op.get(), "mean", &i, 1, i, &result);
  refuses("axes is null", kiln_op_tensor, op.get(), nullptr, 1, i, &result);
  refuses("must be bool", kiln_op_require, op.get(), two, "");
  refuses("needs a name", kiln_runtime_register_op, runtime.get(), "", op.get());
  refuses("op is null", kiln_runtime_register_op, runtime.get(), "RunningMean", nullptr);
  kiln_op_retain(nullptr);
  kiln_op_release(nullptr);

  define_running_mean();
  must(kiln_runtime_register_op, runtime.get(), "RunningMean", op.get());
  const Model model = finish(add_node("RunningMean", {x}));
  CHECK(run(make_context(model), {view(Floats{2, 6}, {2})}) == Floats{2, 4});
}

}  // namespace
}  // namespace kiln::test
