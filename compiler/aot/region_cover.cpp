// Takes the plan that serves a box's witness, and cuts the box until that plan's guards are proved on all of it.
#include "compiler/aot/region_cover.h"

#include <algorithm>
#include <map>

#include "compiler/aot/outline.h"

namespace kiln::aot {
namespace {

constexpr size_t kMostPlans = 128;
constexpr size_t kMostRefusals = 1024;
constexpr int64_t kMostBoxes = 1 << 18;

// A box around the calls of an earlier plan may hold others, for which that plan's sizes mean nothing.
std::optional<Expr> size_that_is_negative(const std::vector<Sketch>& inputs, const Box& box) {
  for (const Sketch& input : inputs) {
    for (const Expr& size : input.shape) {
      if (size->range.low < 0 && hint(box.narrow(size)) < 0) return size;
    }
  }
  return std::nullopt;
}

// The limit on a tensor's bytes is a curve through two large ranges, which would take countless boxes to trace.
bool has_huge_input(const std::vector<Sketch>& inputs, const Box& box) {
  constexpr double kMostElements = 0x1p32;
  return std::ranges::any_of(inputs, [&](const Sketch& input) {
    double least = 1;
    for (const Expr& size : input.shape)
      least *= static_cast<double>(std::max<int64_t>(box.narrow(size)->range.low, 1));
    return least > kMostElements;
  });
}

bool admits(const Plan& plan, const std::vector<Array>& inputs) {
  std::vector<const Array*> pointers;
  for (const Array& input : inputs) pointers.push_back(&input);
  return serves(plan, pointers);
}

}  // namespace

std::vector<RegionCover::Outcome> RegionCover::cover(const std::vector<Sketch>& inputs, const Box& whole) {
  std::map<Answer, Trace> traces;
  std::map<Answer, Box> served;
  for (std::vector<Box> pending{whole}; !pending.empty();) {
    const Box box = std::move(pending.back());
    pending.pop_back();
    const auto split = [&](const Expr& doubt) { std::ranges::move(box.split(doubt), std::back_inserter(pending)); };
    if (const std::optional<Expr> size = size_that_is_negative(inputs, box)) {
      if (!box.narrow(*size < 0).is(1)) split(*size < 0);
      continue;
    }

    const Witness witness(compiler_.program().regions[region_], inputs, box);
    if (++boxes_ > kMostBoxes) give_up(fmt::format("{} cases to check", kMostBoxes), witness);
    const Answer answer = answer_for(witness, box);
    const Trace& trace = traces.try_emplace(answer, plan_of(answer), inputs).first->second;
    if (const std::optional<Expr> doubt = trace.doubt(box)) {
      if (!has_huge_input(inputs, box)) split(*doubt);
    } else if (!answer.is_refusal) {
      served.try_emplace(answer, box).first->second.include(box);
    }
  }

  std::vector<Outcome> outcomes;
  for (const auto& [answer, box] : served) {
    outcomes.push_back({box});
    for (const auto& [dtype, shape] : plan_of(answer).results)
      outcomes.back().outputs.push_back({dtype, traces.at(answer).values_of(shape)});
  }
  return outcomes;
}

RegionCover::Answer RegionCover::answer_for(const Witness& witness, const Box& box) {
  for (size_t i = 0; i < drafts_.size(); ++i) {
    if (serves(drafts_[i].planned->plan, witness.inputs())) return {false, i};
  }
  for (size_t i = 0; i < refusals_.size(); ++i) {
    if (serves(refusals_[i].guards, witness.inputs())) return {true, i};
  }
  if (drafts_.size() == kMostPlans) give_up(fmt::format("{} plans", kMostPlans), witness);
  if (refusals_.size() == kMostRefusals) give_up(fmt::format("{} kinds of refusal", kMostRefusals), witness);

  const Signature signature = witness.signature(region_);
  try {
    Draft draft{compiler_.plan(signature, backend_)};
    draft.registers = registers_for(draft.planned->plan, witness.inputs());
    drafts_.push_back(std::move(draft));
  } catch (const Error& error) {
    if (error.status() == Status::Internal || error.status() == Status::OutOfMemory) throw;
    refusals_.push_back({guards_of_refusal(signature), box, error});
    return {true, refusals_.size() - 1};
  }
  accepted_.emplace_back();
  for (const Array* input : witness.inputs()) accepted_.back().push_back(*input);
  return {false, drafts_.size() - 1};
}

// Guards that admit a call with a plan have missed the reason, and then only the call at hand counts as refused.
Plan RegionCover::guards_of_refusal(const Signature& signature) const {
  Plan guards = outline(compiler_.graph(), compiler_.partition(), signature, Symbols::Hints::Actual).plan;
  const bool is_too_wide = std::ranges::any_of(accepted_, std::bind_front(admits, std::cref(guards)));
  if (!is_too_wide && serves(guards, signature.inputs)) return guards;
  return outline(compiler_.graph(), compiler_.partition(), signature, Symbols::Hints::None).plan;
}

const Plan& RegionCover::plan_of(Answer answer) const {
  return answer.is_refusal ? refusals_[answer.index].guards : drafts_[answer.index].planned->plan;
}

void RegionCover::give_up(const std::string& excess, const Witness& witness) const {
  std::string inputs;
  for (size_t i = 0; i < witness.inputs().size(); ++i) {
    const Array& input = *witness.inputs()[i];
    inputs += fmt::format("{}\"{}\" is {}", i == 0 ? "" : ", ",
                          compiler_.graph().values[compiler_.partition().regions[region_].inputs[i]].name,
                          type_text(input.dtype, input.shape()));
  }
  fail(Status::Unsupported,
       "covering every size takes more than {}, and got as far as the call in which {}: declare fewer or narrower "
       "ranges, and give the contents of inputs that decide shapes",
       excess, inputs);
}

}  // namespace kiln::aot
