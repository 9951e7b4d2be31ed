#include "tests/compiler/onnx_reading.h"

namespace kiln::test {
namespace {

OnnxModel from_x_to_y(const std::vector<Proto>& nodes) {
  return {.inputs = {value_info("x", kFloat, {2})}, .nodes = nodes, .outputs = {untyped("y")}};
}

Names node_names(const Graph& graph) {
  Names names;
  for (const Node& node : graph.nodes) names.push_back(node.name);
  return names;
}

TEST_CASE("onnx: a node keeps its name, operands and omitted operands") {
  const Graph graph = read(from_x_to_y({node("Clip", {"x", "", "x"}, {"", "y"}).text(kNodeName, "clip/0")}));
  const ValueId x = graph.inputs.at(0).value;
  const ValueId y = graph.outputs.at(0).value;
  CHECK(graph.values.at(x).name == "x");
  CHECK(graph.values.at(y).name == "y");
  const Node& clip = graph.nodes.at(0);
  CHECK(clip.name == "clip/0");
  CHECK(clip.op == "Clip");
  CHECK(clip.opset == 17);
  CHECK(clip.inputs == std::vector{x, kNoValue, x});
  CHECK(clip.outputs == std::vector{kNoValue, y});
}

TEST_CASE("onnx: attributes keep their types") {
  const Proto packed = Proto().text(1, "packed").packed(8, {1, -2}).integer(20, 7);
  const Proto zero_left_out = Proto().text(1, "zero").integer(20, 2);
  const Proto body = Proto().text(1, "body").message(6, Proto().message(1, node("Relu", {"x"}, {"b"}))).integer(20, 5);
  const Graph graph = read(from_x_to_y(
      {node("Op", {"x"}, {"y"},
            {attribute("i", -4), attribute("f", 0.5F), attribute("s", "same"),
             attribute("t", float_tensor("", {1}, {3})), attribute("is", Ints{}), attribute("fs", Floats{1, 2}),
             attribute("ss", Names{"a", ""}), packed, zero_left_out, body})}));
  const auto& attributes = graph.nodes.at(0).attributes;
  CHECK(std::get<int64_t>(attributes.at("i")) == -4);
  CHECK(std::get<float>(attributes.at("f")) == 0.5F);
  CHECK(std::get<std::string>(attributes.at("s")) == "same");
  CHECK(elements_of<float>(std::get<Array>(attributes.at("t"))) == Floats{3});
  CHECK(std::get<Ints>(attributes.at("is")).empty());
  CHECK(std::get<Floats>(attributes.at("fs")) == Floats{1, 2});
  CHECK(std::get<Names>(attributes.at("ss")) == Names{"a", ""});
  CHECK(std::get<Ints>(attributes.at("packed")) == Ints{1, -2});
  CHECK(std::get<int64_t>(attributes.at("zero")) == 0);
  CHECK(std::get<std::shared_ptr<const Subgraph>>(attributes.at("body"))->captures ==
        std::vector{graph.inputs.at(0).value});
}

TEST_CASE("onnx: ports hold what the file declares") {
  const Graph graph = read(OnnxModel{
      .inputs = {value_info("x", kInt64, {"batch", 3, 0, -1}), value_info("s", kBool, {})}, .outputs = {untyped("x")}});
  const Port& x = graph.inputs.at(0).port;
  CHECK(x.name == "x");
  CHECK(x.dtype == DType::Int64);
  const std::vector<Port::Dim>& dims = x.shape.value();
  REQUIRE(dims.size() == 4);
  CHECK(Ints{dims[0].size, dims[1].size, dims[2].size, dims[3].size} == Ints{-1, 3, 0, -1});
  CHECK(dims[0].name == "batch");
  CHECK(graph.inputs.at(1).port.shape.value().empty());
  CHECK_FALSE(graph.outputs.at(0).port.dtype.has_value());
  CHECK_FALSE(graph.outputs.at(0).port.shape.has_value());
}

TEST_CASE("onnx: an initializer that is listed as an input is a constant") {
  OnnxModel model = holding(float_tensor("w", {1}, {6}));
  model.inputs = {value_info("w", kFloat, {1}), value_info("x", kFloat, {1})};
  const Graph graph = read(model);
  REQUIRE(graph.inputs.size() == 1);
  CHECK(graph.inputs[0].port.name == "x");
  CHECK(elements_of<float>(output_constant(graph)) == Floats{6});
}

TEST_CASE("onnx: an input must be a tensor that kiln can hold") {
  const auto with_input = [](const Proto& input) { return try_read(OnnxModel{.inputs = {input}}); };
  check_failure(with_input(untyped("x").message(2, Proto().message(4, {}))), Status::Unsupported,
                {"\"x\"", "sequence"});
  check_failure(with_input(value_info("x", kString, {1})), Status::Unsupported, {"\"x\"", "string"});
  check_failure(with_input(value_info("x", kFloat, std::vector<Dim>(13, 1))), Status::Unsupported, {"13 axes"});
  check_failure(with_input(untyped("x")), Status::InvalidModel, {"\"x\"", "no dtype"});
}

TEST_CASE("onnx: nodes move only as far as their inputs demand") {
  const Proto a = node("Relu", {"x"}, {"a"});
  const Proto b = node("Relu", {"x"}, {"b"});
  const Proto c = node("Relu", {"x"}, {"c"});
  const Proto y = node("Add", {"a", "b"}, {"y"});
  CHECK(node_names(read(from_x_to_y({b, c, a, y}))) == Names{"b", "c", "a", "y"});
  CHECK(node_names(read(from_x_to_y({b, y, c, a}))) == Names{"b", "a", "y", "c"});
}

TEST_CASE("onnx: a long chain in reverse is sorted") {
  constexpr int kLength = 200'000;
  std::vector<Proto> nodes = {node("Relu", {"1"}, {"y"})};
  for (int i = 1; i < kLength; ++i) {
    nodes.push_back(node("Relu", {i + 1 < kLength ? std::to_string(i + 1) : "x"}, {std::to_string(i)}));
  }
  const Graph graph = read(from_x_to_y(nodes));
  REQUIRE(graph.nodes.size() == kLength);
  const auto is_break = [](const Node& first, const Node& second) { return first.outputs != second.inputs; };
  CHECK(std::ranges::adjacent_find(graph.nodes, is_break) == graph.nodes.end());
}

TEST_CASE("onnx: a malformed graph is refused with the names involved") {
  const auto check_invalid = [](const std::vector<Proto>& nodes, std::initializer_list<std::string_view> phrases) {
    check_failure(try_read(from_x_to_y(nodes)), Status::InvalidModel, phrases);
  };
  check_invalid({node("Relu", {"a"}, {"y"}), node("Add", {"x", "b"}, {"a"}), node("Relu", {"a"}, {"b"})},
                {"cycle", "\"a\"", "\"b\""});
  check_invalid({node("Relu", {"y"}, {"y"})}, {"cycle", "\"y\""});
  check_invalid({node("Relu", {"ghost"}, {"y"}).text(kNodeName, "{relu}")}, {"\"{relu}\"", "\"ghost\"", "not defined"});
  check_invalid({}, {"output \"y\"", "not defined"});
  check_invalid({node("Relu", {"x"}, {"y"}), node("Abs", {"x"}, {"y"})}, {"\"y\"", "twice"});
  check_invalid({node("Relu", {"x"}, {"x"})}, {"\"x\"", "twice"});
  check_invalid({node("", {"x"}, {"y"})}, {"no op type"});
  check_invalid({node("Op", {"x"}, {"y"}, {attribute("axis", 1), attribute("axis", 2)})}, {"\"axis\"", "twice"});
  check_invalid({node("Op", {"x"}, {"y"}, {Proto().text(1, "axis")})}, {"\"axis\"", "no type"});

  const Proto w = float_tensor("w", {}, {1});
  check_failure(try_read(OnnxModel{.initializers = {w, w}}), Status::InvalidModel, {"\"w\"", "twice"});
}

TEST_CASE("onnx: each node gets its domain's name and version") {
  OnnxModel model = from_x_to_y({node("Relu", {"x"}, {"a"}), node("Relu", {"a"}, {"b"}).text(kNodeDomain, "ai.onnx"),
                                 node("Constant", {}, {"y"}).text(kNodeDomain, "com.example")});
  for (const char* default_domain : {"", "ai.onnx"}) {
    model.opsets = {{default_domain, 7}, {"com.example", 1}};
    const Graph graph = read(model);
    Names ops;
    for (const Node& node : graph.nodes) ops.push_back(node.op + "-" + std::to_string(node.opset));
    CHECK(ops == Names{"Relu-7", "Relu-7", "com.example.Constant-1"});
  }

  model.opsets = {{"", 17}};
  check_failure(try_read(model), Status::InvalidModel, {"opset import", "com.example"});
  model.opsets = {};
  check_failure(try_read(model), Status::InvalidModel, {"opset import"});
  model.opsets = {{"", 6}, {"com.example", 1}};
  check_failure(try_read(model), Status::Unsupported, {"opset 6"});
}

}  // namespace
}  // namespace kiln::test
