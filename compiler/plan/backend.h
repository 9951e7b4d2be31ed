#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/plan/limits.h"
#include "compiler/rules/rules.h"
#include "compiler/tir/tir.h"
#include "vm/device.h"

namespace kiln {

// A target as the planner sees it. Threads may share one. Kernels come to it through tir::prepare_for_codegen.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const Rules& rules() const = 0;
  // Gives the kernel as bytes that depend on nothing but the kernel, the target and this build of kiln.
  virtual std::string compile(const tir::Kernel& kernel) const = 0;
  // Puts what `compile` gave onto the device. This and `compile` need the device to be present.
  virtual std::shared_ptr<const Kernel> load(const std::string& image) const = 0;
  // Differs between any two backends whose rules or code may differ.
  virtual std::string identity() const = 0;
  // The kernel's text at one of the target's own stages, such as "asm". Nothing if it has no such stage.
  virtual std::optional<std::string> listing(const tir::Kernel& kernel, std::string_view stage) const = 0;
  // The names of those stages, for messages.
  virtual std::string listing_stages() const = 0;

  virtual Limits limits() const { return {}; }
  // The condition on sizes under which the device can run a kernel whose buffers are within the limits.
  virtual Expr can_run(const tir::Kernel&) const { return boolean(true); }
  // Schedules and compiles for the CPU what the device cannot run. This backend loads its images too.
  virtual const Backend& fallback() const { return *this; }
  // Schedules the kernels that compute constants, if the machine that compiles is to run them in this one's stead.
  virtual const Backend* for_constants() const { return nullptr; }
};

}  // namespace kiln
