#include "compiler/plan/stored_plans.h"

#include <algorithm>

#include "vm/plan_fields.h"
#include "vm/verifier.h"

namespace kiln {
namespace {

bool is_small(const Array& weight) {
  constexpr size_t kMostBytes = 16 << 10;
  return weight.bytes() <= kMostBytes;
}

void add_array(ArchiveWriter& key, const Array& array, bool with_contents) {
  key(array.dtype, array.shape(), with_contents ? Digest::of(array.data, array.bytes()) : Digest());
}

void add_node(ArchiveWriter& key, const Node& node) {
  // This stops compiling when nodes gain a member that the key does not cover.
  const auto& [name, op, opset, inputs, outputs, attributes, host_op] = node;
  key(name, op, opset, inputs, outputs, attributes.size());
  const auto add_value = [&]<class T>(const T& value) {
    if constexpr (std::is_same_v<T, Array>) {
      add_array(key, value, true);
    } else if constexpr (!std::is_same_v<T, std::shared_ptr<const Subgraph>>) {  // no region holds one of those
      key(value);
    }
  };
  for (const auto& [attribute, value] : attributes) {
    key(attribute, value.index());
    std::visit(add_value, value);
  }
}

// The next process may give the name of a host's op another meaning.
bool uses_host_ops(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) { return node.host_op != nullptr; });
}

Digest digest_of(const Graph& graph, const Partition& partition) {
  ArchiveWriter key;
  key(graph.nodes.size(), graph.values.size(), partition.regions.size(), partition.weight_of);
  for (const Node& node : graph.nodes) add_node(key, node);
  for (const Array& weight : partition.program.weights) add_array(key, weight, is_small(weight));
  for (const auto& [nodes, inputs, outputs] : partition.regions) key(nodes, inputs, outputs);
  return Digest::of(key.bytes());
}

}  // namespace

std::optional<StoredPlan> read_stored_plan(std::string_view bytes, const Program& program, const Signature& signature) {
  StoredPlan stored;
  try {
    ArchiveReader{bytes}(stored.plan, stored.kernels);
    verify(stored.plan, program, signature.region);
  } catch (const Error&) {
    return std::nullopt;  // damage that the checksum missed
  }
  if (stored.kernels.size() != stored.plan.kernel_count || !serves(stored.plan, signature.inputs)) return std::nullopt;
  return stored;
}

StoredPlans::StoredPlans(const Graph& graph, const Partition& partition, const Backend& backend, DiskCache disk)
    : program_(partition.program), disk_(uses_host_ops(graph) ? DiskCache() : std::move(disk)) {
  const Digest model = disk_.is_on() ? digest_of(graph, partition) : Digest();
  model_key_ = fmt::format("plan {} {} {} ", model.high, model.low, backend.identity());
}

// The first plan for some free sizes may have guards that this call fails. Its own then goes by its exact sizes too.
std::vector<std::string> StoredPlans::keys_of(const Signature& signature) const {
  const std::string key = model_key_ + key_of(signature, program_);
  if (signature.free.empty()) return {key};
  return {key, key + key_of({signature.region, signature.inputs}, program_)};
}

std::optional<StoredPlan> StoredPlans::load(const Signature& signature) const {
  for (const std::string& key : keys_of(signature)) {
    const std::optional<std::string> bytes = disk_.load(key);
    if (std::optional<StoredPlan> stored = bytes ? read_stored_plan(*bytes, program_, signature) : std::nullopt)
      return stored;
  }
  return std::nullopt;
}

void StoredPlans::store(const Signature& signature, const StoredPlan& stored, const Stages& made_from) const {
  if (!disk_.is_on()) return;
  for (int id = 0; id < made_from.size(); ++id) {
    const Stage& stage = made_from[id];
    if (stage.kind == Stage::Kind::Constant && !is_small(stage.data) && made_from.was_read(id)) return;
  }
  ArchiveWriter archive;
  archive(stored.plan, stored.kernels);
  const std::vector<std::string> keys = keys_of(signature);
  disk_.store(disk_.load(keys.front()) ? keys.back() : keys.front(), archive.bytes());
}

}  // namespace kiln
