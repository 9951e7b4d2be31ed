#include "abi/jit/jit.h"
#include "abi/jit/tokens.h"
#include "compiler/ops/custom/definition.h"

using namespace kiln;
using custom::TermId;

struct kiln_op : api::Counted {
  TermId id(kiln_term term) const { return terms.redeem(term, "a term"); }
  custom::TermIds ids(const kiln_term* first, size_t count, const char* name) const {
    custom::TermIds all;
    for (const kiln_term term : api::list_of(first, count, name)) all.push_back(id(term));
    return all;
  }

  custom::Definition definition;
  api::Tokens terms{"op"};
};

namespace {

static_assert(static_cast<int>(DType::Index) == KILN_INDEX);

DType dtype_of(kiln_dtype number) {
  if (number == KILN_INDEX) return DType::Index;
  if (const std::optional<DType> dtype = dtype_from_number(number)) return *dtype;
  fail(Status::InvalidArgument, "{} is no KILN_ dtype", number);
}

// The body of each function that gives a term.
template <class Make>
kiln_status give_term(kiln_op* op, kiln_term* result, kiln_error** error, const Make& make) {
  return api::guarded(error, [&] {
    api::required(result, "result") = 0;
    const TermId made = make(api::required(op, "op").definition);
    *result = op->terms.issue(made);
  });
}

}  // namespace

kiln_status kiln_op_create(kiln_op** op, kiln_error** error) {
  return api::guarded(error, [&] {
    api::required(op, "op") = nullptr;
    *op = new kiln_op;
  });
}

void kiln_op_retain(kiln_op* op) { api::retain(op); }
void kiln_op_release(kiln_op* op) { api::release(op); }

kiln_status kiln_op_add_input(kiln_op* op, kiln_dtype dtype, int32_t rank, kiln_term* result, kiln_error** error) {
  return give_term(op, result, error, [&](auto& definition) { return definition.add_input(dtype_of(dtype), rank); });
}

kiln_status kiln_op_add_output(kiln_op* op, kiln_term tensor, kiln_error** error) {
  return api::guarded(error, [&] { api::required(op, "op").definition.add_output(op->id(tensor)); });
}

kiln_status kiln_op_require(kiln_op* op, kiln_term condition, const char* message, kiln_error** error) {
  return api::guarded(error, [&] {
    api::required(op, "op").definition.require(op->id(condition), &api::required(message, "message"));
  });
}

kiln_status kiln_op_integer(kiln_op* op, int64_t value, kiln_term* result, kiln_error** error) {
  return give_term(op, result, error, [&](auto& definition) { return definition.integer(value); });
}

kiln_status kiln_op_real(kiln_op* op, const double* value, kiln_term* result, kiln_error** error) {
  return give_term(op, result, error, [&](auto& definition) { return definition.real(api::required(value, "value")); });
}

kiln_status kiln_op_attribute(kiln_op* op, const char* name, kiln_dtype dtype, kiln_term fallback, kiln_term* result,
                              kiln_error** error) {
  return give_term(op, result, error, [&](auto& definition) {
    const std::optional<TermId> number = fallback != 0 ? std::optional(op->id(fallback)) : std::nullopt;
    return definition.attribute(&api::required(name, "name"), dtype_of(dtype), number);
  });
}

kiln_status kiln_op_size(kiln_op* op, kiln_term tensor, int32_t axis, kiln_term* result, kiln_error** error) {
  return give_term(op, result, error, [&](auto& definition) { return definition.size(op->id(tensor), axis); });
}

kiln_status kiln_op_axis(kiln_op* op, kiln_term extent, kiln_term* result, kiln_error** error) {
  return give_term(op, result, error, [&](auto& definition) { return definition.axis(op->id(extent)); });
}

kiln_status kiln_op_element(kiln_op* op, kiln_term tensor, const kiln_term* indices, size_t count, kiln_term* result,
                            kiln_error** error) {
  return give_term(op, result, error, [&](auto& definition) {
    return definition.element(op->id(tensor), op->ids(indices, count, "indices"));
  });
}

kiln_status kiln_op_cast(kiln_op* op, kiln_dtype dtype, kiln_term value, kiln_term* result, kiln_error** error) {
  return give_term(op, result, error,
                   [&](auto& definition) { return definition.cast(dtype_of(dtype), op->id(value)); });
}

kiln_status kiln_op_apply(kiln_op* op, const char* function, const kiln_term* operands, size_t count, kiln_term* result,
                          kiln_error** error) {
  return give_term(op, result, error, [&](auto& definition) {
    return definition.apply(&api::required(function, "function"), op->ids(operands, count, "operands"));
  });
}

kiln_status kiln_op_reduce(kiln_op* op, const char* reduction, const kiln_term* axes, size_t count, kiln_term term,
                           kiln_term* result, kiln_error** error) {
  return give_term(op, result, error, [&](auto& definition) {
    return definition.reduce(&api::required(reduction, "reduction"), op->ids(axes, count, "axes"), op->id(term));
  });
}

kiln_status kiln_op_tensor(kiln_op* op, const kiln_term* axes, size_t count, kiln_term body, kiln_term* result,
                           kiln_error** error) {
  return give_term(op, result, error,
                   [&](auto& definition) { return definition.tensor(op->ids(axes, count, "axes"), op->id(body)); });
}

kiln_status kiln_runtime_register_op(kiln_runtime* runtime, const char* name, const kiln_op* op, kiln_error** error) {
  return api::guarded(error, [&] {
    api::required(runtime, "runtime").jit->ops.add(&api::required(name, "name"), api::required(op, "op").definition);
  });
}
