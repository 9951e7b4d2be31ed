#include "compiler/plan/layout.h"

#include <algorithm>
#include <numeric>

#include "compiler/expr/traverse.h"

namespace kiln {
namespace {

class LayoutChooser {
 public:
  explicit LayoutChooser(Dataflow& flow) : flow_(flow) {
    for (const auto& [id, view] : flow.views) children_.emplace(view.parent, id);
  }

  // Sets the layout of a buffer that owns its memory, and so of every view into it.
  void lay_out(int owner, const Exprs& strides) {
    flow_.buffers.at(owner).strides = strides;
    for (std::vector<int> parents{owner}; !parents.empty();) {
      const int parent = parents.back();
      parents.pop_back();
      for (auto [child, end] = children_.equal_range(parent); child != end; ++child) {
        Buffer& view = flow_.buffers.at(child->second);
        view.strides = strides;
        view.offset = flow_.buffers.at(parent).address(flow_.views.at(child->second).origin);
        parents.push_back(child->second);
      }
    }
  }

 private:
  Dataflow& flow_;
  std::multimap<int, int> children_;
};

// The logical order of the dimensions, with the one that the lanes move along last.
std::vector<int> dimension_order(const Nest& nest, const Expr& lanes) {
  std::vector<int> order(nest.position.size());
  std::iota(order.begin(), order.end(), 0);
  if (lanes.defined()) std::ranges::stable_partition(order, [&](int d) { return !uses(nest.position[d], lanes); });
  return order;
}

}  // namespace

void choose_layouts(Dataflow& flow, const Rules& rules) {
  LayoutChooser chooser(flow);
  for (const auto& [id, home] : flow.homes) chooser.lay_out(id, row_major_strides(flow.buffers.at(id).shape));
  // A buffer that no nest writes before it is read is empty, and any layout will do.
  const auto settle = [&](int buffer, const std::function<Exprs(const Shape&)>& strides) {
    const int owner = flow.owner(buffer);
    if (!flow.buffers.at(owner).strides) chooser.lay_out(owner, strides(flow.buffers.at(owner).shape));
  };
  for (const Nest& nest : flow.nests) {
    for (const Expr& access : nest.loads()) settle(static_cast<int>(access->id), row_major_strides);
    settle(nest.output, [&](const Shape& shape) {
      return dense_strides(shape, dimension_order(nest, rules.lane_axis(nest, flow.buffers)));
    });
  }
}

}  // namespace kiln
