#pragma once

#include <spirv/unified1/GLSL.std.450.h>

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <spirv/unified1/spirv.hpp>
#include <string>
#include <vector>

namespace kiln::spirv {

using Id = uint32_t;
using Words = std::vector<uint32_t>;

// Builds a SPIR-V 1.3 module with one compute entry, "main". Types, constants and decorations are made once however
// often they are asked for.
class Module {
 public:
  void require(spv::Capability capability, const char* extension = nullptr);
  void set_mode(spv::ExecutionMode mode, const Words& operands);
  void decorate(Id target, spv::Decoration decoration, const Words& operands = {});
  void decorate_member(Id structure, uint32_t member, spv::Decoration decoration, const Words& operands = {});

  Id type(spv::Op op, const Words& operands = {});
  Id constant(spv::Op op, Id type, const Words& literal = {});
  Id variable(spv::StorageClass storage, Id pointee);

  // These add to the body of main.
  Id compute(spv::Op op, Id type, const Words& operands);
  Id compute(GLSLstd450 op, Id type, Words operands);
  void perform(spv::Op op, const Words& operands);
  void branch(Id condition, const std::function<void()>& body, const std::function<void()>& otherwise = {});
  // Runs `body` for as long as `test` gives true. The test must not branch.
  void loop(const std::function<Id()>& test, const std::function<void()>& body);

  Words finish();

 private:
  static constexpr Id kGlsl = 1;
  static constexpr Id kMain = 2;

  Id fresh() { return next_++; }

  Id next_ = kMain + 1;
  std::set<spv::Capability> capabilities_{spv::CapabilityShader};
  std::set<std::string> extensions_;
  Words interface_;
  std::set<Words> modes_;
  std::set<Words> decorations_;
  std::map<Words, Id> declared_;
  Words globals_;
  Words locals_;
  Words body_;
};

}  // namespace kiln::spirv
