#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kiln {

// Every opcode, with the kinds of its operands a, b and c and its effect. Registers r[] hold 64-bit integers.
// clang-format off
#define KILN_OPCODES(X)                                                                                       \
  X(Dim,        Write,  Input,  Axis)  /* r[a] = the size of input b along axis c                          */ \
  X(Element,    Write,  Sizes,  Index) /* r[a] = element c of input b, or 0 if it has none                 */ \
  X(Move,       Write,  Read,   None)  /* r[a] = r[b]                                                      */ \
  X(Add,        Write,  Read,   Read)  /* r[a] = r[b] + r[c]; stop as Guard does if it overflows           */ \
  X(Mul,        Write,  Read,   Read)  /* r[a] = r[b] * r[c]; stop as Guard does if it overflows           */ \
  X(Div,        Write,  Read,   Read)  /* r[a] = r[b] / r[c], rounded down, or 0 if r[c] is 0              */ \
  X(Mod,        Write,  Read,   Read)  /* r[a] = what Div leaves, or 0 if r[c] is 0                        */ \
  X(Min,        Write,  Read,   Read)  /* r[a] = the smaller of r[b] and r[c]                              */ \
  X(Max,        Write,  Read,   Read)  /* r[a] = the larger of r[b] and r[c]                               */ \
  X(Less,       Write,  Read,   Read)  /* r[a] = 1 if r[b] < r[c], else 0                                  */ \
  X(Equal,      Write,  Read,   Read)  /* r[a] = 1 if r[b] == r[c], else 0                                 */ \
  X(Guard,      Read,   Read,   None)  /* stop, as the plan does not fit this call, unless r[a] == r[b]    */ \
  X(Jump,       Label,  None,   None)  /* go on at instruction a                                           */ \
  X(JumpIfDone, Label,  Read,   Read)  /* go on at instruction a if r[b] >= r[c]                           */ \
  X(Launch,     Site,   None,   None)  /* launch the plan's site a                                         */ \
  X(CallRegion, Region, None,   None)  /* find or build a plan for region a and its inputs, and run it     */ \
  X(JumpUnless, Label,  Slot,   None)  /* go on at instruction a if the bool in slot b is false            */ \
  X(Swap,       Slot,   Slot,   None)  /* exchange the tensors in slots a and b                            */ \
  X(BeginStack, Stack,  None,   None)  /* make stack a empty                                               */ \
  X(Push,       Stack,  Slot,   None)  /* add the tensor in slot b to stack a as its last row              */
// clang-format on

enum class Opcode : int32_t {
#define KILN_ENUMERATE(name, a, b, c) name,
  KILN_OPCODES(KILN_ENUMERATE)
#undef KILN_ENUMERATE
};

enum class OperandKind : uint8_t { None, Read, Write, Input, Axis, Sizes, Index, Label, Site, Region, Slot, Stack };

struct OpcodeInfo {
  const char* name;
  OperandKind a, b, c;
};

inline constexpr OpcodeInfo kOpcodes[] = {
#define KILN_DESCRIBE(name, a, b, c) {#name, OperandKind::a, OperandKind::b, OperandKind::c},
    KILN_OPCODES(KILN_DESCRIBE)
#undef KILN_DESCRIBE
};

struct Instruction {
  Opcode opcode;
  int32_t a = 0;
  int32_t b = 0;
  int32_t c = 0;
};

// It ends after its last instruction.
using Code = std::vector<Instruction>;

}  // namespace kiln
