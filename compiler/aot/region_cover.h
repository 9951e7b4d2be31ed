#pragma once

#include <memory>
#include <vector>

#include "compiler/aot/sketch.h"
#include "compiler/plan/compiler.h"

namespace kiln::aot {

// A plan, and its registers in one of the calls that it serves.
struct Draft {
  std::unique_ptr<Compiler::Planned> planned;
  std::vector<int64_t> registers;
};

// Calls that the model itself refuses.
struct Refusal {
  Plan guards;  // which admit those calls
  Box box;      // whose witness is one of them
  Error reason;
};

// The plans of one region, which grow until they serve all the calls that it is shown.
class RegionCover {
 public:
  // Calls that one plan serves, or rather a box around them.
  struct Outcome {
    Box box;
    std::vector<Sketch> outputs;
  };

  RegionCover(const Compiler& compiler, const Backend& backend, int region)
      : compiler_(compiler), backend_(backend), region_(region) {}

  // Afterwards each call in the box has a plan or a refusal. Fails if that takes too many plans or boxes.
  std::vector<Outcome> cover(const std::vector<Sketch>& inputs, const Box& whole);

  std::vector<Draft>& drafts() { return drafts_; }
  const std::vector<Refusal>& refusals() const { return refusals_; }

 private:
  // A draft or a refusal, by its position.
  struct Answer {
    bool is_refusal;
    size_t index;
    auto operator<=>(const Answer&) const = default;
  };

  Answer answer_for(const Witness& witness, const Box& box);
  Plan guards_of_refusal(const Signature& signature) const;
  const Plan& plan_of(Answer answer) const;
  [[noreturn]] void give_up(const std::string& excess, const Witness& witness) const;

  const Compiler& compiler_;
  const Backend& backend_;
  int region_;
  std::vector<Draft> drafts_;
  std::vector<Refusal> refusals_;
  std::vector<std::vector<Array>> accepted_;  // the inputs that each draft was made for
  int64_t boxes_ = 0;
};

}  // namespace kiln::aot
