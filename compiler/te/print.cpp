#include "compiler/expr/print.h"

#include <fmt/core.h>

#include "compiler/te/stages.h"

namespace kiln {
namespace {

std::string pieces_text(const Stage& stage, ExprPrinter& print) {
  std::string text;
  for (const Piece& piece : stage.pieces) {
    text += fmt::format("{}t{} at [{}]", text.empty() ? "" : ", ", piece.tensor.id(), print(piece.origin));
  }
  return text;
}

std::string compute_text(const Stage& stage, ExprPrinter& print) {
  std::string text = fmt::format("[{}] -> ", print(stage.axes));
  if (stage.reduction) {
    text += fmt::format("{} over [{}]", name_of(stage.reduction->combiner), print(stage.reduction->axes));
    text += fmt::format(" < [{}] of ", print(stage.reduction->extents));
  }
  return text + print(stage.body);
}

std::string update_text(const Stage& stage, ExprPrinter& print) {
  return fmt::format("update of {}: [{}], the last in order < [{}] -> self[{}] = {}",
                     stage.pieces.empty() ? "nothing" : pieces_text(stage, print), print(stage.axes),
                     print(stage.ordered_extents), print(stage.position), print(stage.body));
}

std::string definition_text(const Stage& stage, ExprPrinter& print) {
  switch (stage.kind) {
    case Stage::Kind::Input: return fmt::format("input {}", stage.slot);
    case Stage::Kind::Constant: return fmt::format("weight {}", stage.slot);
    case Stage::Kind::Compute: return compute_text(stage, print);
    case Stage::Kind::Mosaic: return "mosaic of " + pieces_text(stage, print);
    case Stage::Kind::Update: return update_text(stage, print);
    case Stage::Kind::State: return "state with " + pieces_text(stage, print);
    case Stage::Kind::History: return fmt::format("t{} with, at each step, {}", stage.slot, pieces_text(stage, print));
  }
  return "";
}

}  // namespace

std::string to_string(const Stages& stages) {
  ExprPrinter print([](int64_t id) { return id == Stage::kSelf ? "self" : "t" + std::to_string(id); });
  std::string text;
  for (const Expr& guard : stages.guards()) text += fmt::format("guard {}\n", print(guard));
  for (int id = 0; id < stages.size(); ++id) {
    text += fmt::format("t{}: {}[{}] = ", id, name_of(stages[id].dtype), print(stages[id].shape));
    text += definition_text(stages[id], print) + "\n";
  }
  return text;
}

}  // namespace kiln
