#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "compiler/ops/call.h"

namespace kiln::ops {

// What one input of an op may be.
struct Parameter {
  enum class Types : uint8_t { Any, Number, Float, Integer, Bool };

  Types types = Types::Any;
  bool is_tied = true;  // all the tied inputs of a node have one dtype
  bool is_optional = false;
  bool is_repeated = false;
  bool is_value = false;  // legalization reads its contents
  bool is_shape = false;  // the op looks at its shape alone
  bool is_key = false;    // no node names it: the VM draws it before each call of the region
  int is_value_before_opset = INT32_MAX;
};

inline constexpr Parameter kAny{Parameter::Types::Any};
inline constexpr Parameter kNumber{Parameter::Types::Number};
inline constexpr Parameter kFloat{Parameter::Types::Float};
inline constexpr Parameter kInteger{Parameter::Types::Integer};
inline constexpr Parameter kBool{Parameter::Types::Bool};

constexpr Parameter with(bool Parameter::* property, bool value, Parameter parameter) {
  parameter.*property = value;
  return parameter;
}
constexpr Parameter untied(Parameter p) { return with(&Parameter::is_tied, false, p); }
constexpr Parameter maybe(Parameter p) { return with(&Parameter::is_optional, true, p); }
constexpr Parameter repeated(Parameter p) { return with(&Parameter::is_repeated, true, p); }
constexpr Parameter by_value(Parameter p) { return with(&Parameter::is_value, true, p); }
constexpr Parameter by_shape(Parameter p) { return with(&Parameter::is_shape, true, p); }

// Sizes, axes or bounds.
inline constexpr Parameter kIntegerList = by_value(untied(kInteger));
// What makes an op random: a uint32[2] that comes after all its other inputs.
inline constexpr Parameter kRandomKey = with(&Parameter::is_key, true, maybe(untied(kInteger)));

// An op's outputs in order. It may stop after the last one that the node asks for.
struct Results {
  // NOLINTBEGIN(google-explicit-constructor)
  Results(Tensor only) : tensors{only} {}
  Results(std::initializer_list<Tensor> all) : tensors(all) {}
  Results(std::vector<Tensor> all) : tensors(std::move(all)) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<Tensor> tensors;
};

using Legalizer = std::function<Results(const Call&)>;

// One op, in all its versions. The registry holds a node to this signature before `legalize` sees it.
struct OpDef {
  std::string_view name;
  Legalizer legalize;
  std::vector<Parameter> inputs;
  std::vector<std::string_view> attributes;  // any other is refused, as ignoring it could change the result
  int max_outputs = 1;
};

// The ops of one file, which families.inc lists.
using Family = std::vector<OpDef>;

}  // namespace kiln::ops
