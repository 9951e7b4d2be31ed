// kiln inspect: what a model declares, or what the compiler makes of it.
#include <fmt/format.h>

#include "commands.h"
#include "files.h"
#include "inputs.h"
#include "text.h"

namespace kiln::cli {
namespace {

void print_values(std::string_view heading, const std::vector<kiln_value_info>& values) {
  fmt::print("{}\n", heading);
  for (const kiln_value_info& info : values) fmt::print("  {}: {}\n", printable(info.name), describe(info));
}

void dump(const Model& model, const Options& options) {
  const Inputs inputs(model, options, Inputs::Missing::LeaveWithoutData);
  for (const auto& [name, text] : model.dump(inputs.tensors(), options.stage, options.target)) {
    if (options.output.empty()) {
      fmt::print("==> {} <==\n{}\n", name, printable(text, "\n\t"));
    } else {
      const std::filesystem::path path = std::filesystem::path(options.output) / name;
      write_file(path, {text});
      fmt::print("{}\n", printable(path.string()));
    }
  }
}

}  // namespace

void inspect(const Options& options) {
  const Model model(Runtime(options.device, options.threads), options.model);
  if (options.stage.empty()) {
    print_values("inputs", model.inputs());
    print_values("outputs", model.outputs());
  } else {
    dump(model, options);
  }
}

}  // namespace kiln::cli
