#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ops/custom/functions.h"

namespace kiln::custom {

// A position among a definition's terms.
using TermId = int32_t;
using TermIds = std::vector<TermId>;

// A tensor or a scalar expression. It reads only earlier terms.
struct Term {
  enum class Kind : uint8_t {
    Input,      // the tensor that is input `integer` of the node
    Tensor,     // `operands[0]` at each point of `axes`
    Number,     // `integer` or `real`, which has no dtype until it stands beside an expression that has
    Attribute,  // the node's attribute `name`, or else `operands[0]` if there is one
    Size,       // of the tensor `operands[0]` along axis `integer`
    Axis,       // a variable in [0, operands[0])
    Element,    // of the tensor `operands[0]`, at the other operands
    Cast,
    Apply,   // `function` of the operands
    Reduce,  // `operands[0]` joined over `axes` by `combiner`
  };

  Kind kind = Kind::Number;
  DType dtype = DType::Index;
  TermIds operands;
  TermIds axes;
  int rank = 0;
  int64_t integer = 0;
  double real = 0;
  std::string name;
  const Function* function = nullptr;
  Combiner combiner = Combiner::Sum;

  // Derived from the operands.
  std::set<TermId> free_axes;  // those that it varies with, and those that their extents vary with
  bool reads_data = false;
  int depth = 1;

  bool is_tensor() const { return kind == Kind::Input || kind == Kind::Tensor; }
  // Of an axis: its extent depends on sizes and attributes alone.
  bool has_fixed_extent() const { return !reads_data && free_axes.size() == 1; }
};

// A host's op as data: tensor expressions over inputs of known dtype and rank. Each function checks all that does
// not depend on sizes, so a mistake is reported by the call that makes it, and changes nothing.
class Definition {
 public:
  struct Requirement {
    TermId condition;
    std::string message;
  };

  TermId add_input(DType dtype, int rank);
  void add_output(TermId tensor);
  void require(TermId condition, std::string message);

  TermId integer(int64_t value);
  TermId real(double value);
  TermId attribute(std::string name, DType dtype, std::optional<TermId> fallback);
  TermId size(TermId tensor, int axis);
  TermId axis(TermId extent);
  TermId element(TermId tensor, const TermIds& indices);
  TermId cast(DType dtype, TermId value);
  TermId apply(std::string_view function, TermIds operands);
  TermId reduce(std::string_view combiner, const TermIds& axes, TermId term);
  TermId tensor(const TermIds& axes, TermId body);

  const Term& operator[](TermId id) const { return terms_[id]; }
  const std::vector<Term>& terms() const { return terms_; }
  const TermIds& inputs() const { return inputs_; }
  const TermIds& outputs() const { return outputs_; }
  const std::vector<Requirement>& requirements() const { return requirements_; }

 private:
  TermId add(Term term);
  const Term& as_tensor(TermId id, std::string_view role) const;
  const Term& as_scalar(TermId id, std::string_view role) const;
  TermId as_index(TermId id, std::string_view role);
  // The operand as a `dtype`, which it must already be unless it is a number that fits.
  TermId beside(DType dtype, TermId operand, std::string_view function);
  void check_axes(const TermIds& axes, std::string_view owner) const;

  std::vector<Term> terms_;
  TermIds inputs_;
  TermIds outputs_;
  std::vector<Requirement> requirements_;
};

}  // namespace kiln::custom
