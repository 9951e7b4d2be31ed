#pragma once

#include <vector>

#include "compiler/expr/expr.h"
#include "vm/signature.h"

namespace kiln {

// The numbers of a signature as expressions: constants, or symbols where it leaves them free.
class Symbols {
 public:
  // What the symbols' hints are, and so which call the guards describe and the schedules are tuned for.
  enum class Hints : uint8_t {
    Typical,  // sizes that later calls are likely to have. The call at hand may then fail a guard
    Actual,
    None,  // there are no symbols
  };

  Symbols(const Program& program, const Signature& signature, Hints hints);

  // The sizes of an input, or its elements if they decide a shape and are integers.
  const Exprs& of(int input) const { return numbers_[input]; }

  // Replaces each symbol that a guard equates to a constant or to other symbols. Returns whether there was any.
  bool solve(const Exprs& guards);

 private:
  std::vector<Exprs> numbers_;
};

}  // namespace kiln
