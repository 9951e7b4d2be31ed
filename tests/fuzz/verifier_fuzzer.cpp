// Whatever program and plan the verifier accepts, the VM can follow without leaving its tables.
#include "tests/fuzz/bytecode_sample.h"
#include "tests/fuzz/fuzzer.h"
#include "vm/interpreter.h"
#include "vm/plan_fields.h"
#include "vm/verifier.h"

namespace kiln::fuzz {
namespace {

struct Machine {
  const Program& program;

  void touch(int slot) const { require(slot >= 0 && slot < program.slot_count, "a slot exists"); }
  bool call_region(int index) const {
    const Program::Region& region = program.regions.at(index);
    for (const Program::Region::Input& input : region.inputs) touch(input.slot);
    for (const Program::Region::Key& key : region.keys) touch(key.slot);
    for (const int slot : region.outputs) touch(slot);
    return true;
  }
  bool is_true(int slot) const {
    touch(slot);
    return true;
  }
  void swap(int a, int b) const {
    touch(a);
    touch(b);
  }
  void begin_stack(int index) const {
    touch(program.stacks.at(index).slot);
    require(program.stacks[index].when_empty.bytes() == 0, "an empty stack has no bytes");
  }
  void push(int index, int slot) const { swap(program.stacks.at(index).slot, slot); }
};

// The parts of a program that refer to others.
void references(auto& archive, Program& program) {
  archive(program.slot_count, program.code);
  for (Program::Stack& stack : program.stacks) archive(stack.slot, stack.when_empty.rank, stack.when_empty.dims[0]);
  for (Program::Region& region : program.regions) {
    archive(region.outputs);
    for (Program::Region::Input& input : region.inputs) archive(input.slot, input.decides_shape);
    for (Program::Region::Key& key : region.keys) archive(key.slot);
  }
}

}  // namespace
}  // namespace kiln::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kiln;
  Program program = fuzz::sample_program();
  ArchiveWriter sample;
  fuzz::references(sample, program);
  sample(fuzz::sample_plan());
  const std::string bytes = fuzz::edited(sample.bytes(), {data, size});
  Plan plan;
  try {
    ArchiveReader reader(bytes);
    fuzz::references(reader, program);
    reader(plan);
    verify(program);
    verify(plan, program, 0);
  } catch (const Error&) {
    fuzz::require(size >= 4, "the sample itself is sound");
    return 0;
  }
  size_t position = 0;
  interpret(fuzz::without_loops(program.code), nullptr, fuzz::Machine{program}, position);
  fuzz::exercise(plan);
  return 0;
}
