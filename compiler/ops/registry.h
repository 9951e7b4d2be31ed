#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/te/stages.h"

namespace kiln {

bool is_built_in(std::string_view op);
const ops::OpDef& built_in_op(std::string_view op);

// Refuses a graph with ops that kiln lacks, naming them all, or with a node whose inputs or outputs its op cannot have.
void check_ops(const Graph& graph);
// The two halves of that, for one node. The second takes only a node whose op is known.
std::optional<std::string> name_if_unknown(const Node& node);
void check_node(const Graph& graph, const Node& node);

// Whether the contents of this input decide a shape or the like, so that legalization needs them known.
bool reads_as_value(const Node& node, int input);
// Whether the node looks at nothing but its input's shape.
bool reads_only_shape(const Node& node);
// The input at which a random op expects its key.
std::optional<int> random_key_input(const Node& node);
// The bits of a random op's seed, if it has one.
std::optional<uint32_t> random_seed(const Node& node);

// Adds the node's stages. There is one entry for each of the node's inputs, and one result for each of its outputs,
// empty where the node leaves it out. Errors name the node, the op and the shapes.
std::vector<std::optional<Tensor>> legalize(const Graph& graph, const Node& node,
                                            const std::vector<std::optional<Tensor>>& inputs, Stages& stages);

}  // namespace kiln
