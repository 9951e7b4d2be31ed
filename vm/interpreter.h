#pragma once

#include <algorithm>

#include "vm/bytecode.h"
#include "vm/integer.h"

namespace kiln {

enum class Exit : uint8_t { Finished, Refused, Suspended };

// Runs verified code from a position, until it ends or a guard refuses. The machine provides those of the functions
// below that its kind of code may use. If a launch or a call returns false, the code is suspended, and the position is
// that instruction's.
template <class Machine>
Exit interpret(const Code& code, int64_t* r, Machine&& machine, size_t& position) {
  for (size_t next = position; next < code.size();) {
    position = next++;
    const auto [opcode, a, b, c] = code[position];
    switch (opcode) {
      case Opcode::Move: r[a] = r[b]; break;
      case Opcode::Div: r[a] = floor_div(r[b], r[c]); break;
      case Opcode::Mod: r[a] = floor_mod(r[b], r[c]); break;
      case Opcode::Min: r[a] = std::min(r[b], r[c]); break;
      case Opcode::Max: r[a] = std::max(r[b], r[c]); break;
      case Opcode::Less: r[a] = r[b] < r[c]; break;
      case Opcode::Equal: r[a] = r[b] == r[c]; break;
      case Opcode::Jump: next = a; break;
      case Opcode::JumpIfDone: next = r[b] >= r[c] ? a : next; break;
      case Opcode::Add:
        if (__builtin_add_overflow(r[b], r[c], &r[a])) return Exit::Refused;
        break;
      case Opcode::Mul:
        if (__builtin_mul_overflow(r[b], r[c], &r[a])) return Exit::Refused;
        break;
      case Opcode::Guard:
        if (r[a] != r[b]) return Exit::Refused;
        break;
      case Opcode::Dim:
        if constexpr (requires { machine.dim(0, 0); }) r[a] = machine.dim(b, c);
        break;
      case Opcode::Element:
        if constexpr (requires { machine.element(0, 0); }) r[a] = machine.element(b, c);
        break;
      case Opcode::Launch:
        if constexpr (requires { machine.launch(0); }) {
          if (!machine.launch(a)) return Exit::Suspended;
        }
        break;
      case Opcode::CallRegion:
        if constexpr (requires { machine.call_region(0); }) {
          if (!machine.call_region(a)) return Exit::Suspended;
        }
        break;
      case Opcode::JumpUnless:
        if constexpr (requires { machine.is_true(0); }) next = machine.is_true(b) ? next : a;
        break;
      case Opcode::Swap:
        if constexpr (requires { machine.swap(0, 0); }) machine.swap(a, b);
        break;
      case Opcode::BeginStack:
        if constexpr (requires { machine.begin_stack(0); }) machine.begin_stack(a);
        break;
      case Opcode::Push:
        if constexpr (requires { machine.push(0, 0); }) machine.push(a, b);
        break;
    }
  }
  return Exit::Finished;
}

}  // namespace kiln
