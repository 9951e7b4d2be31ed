// kiln inspect: what the compiler makes of a model.
#include <fmt/format.h>

#include "commands.h"
#include "files.h"
#include "inputs.h"
#include "text.h"

namespace kiln::cli {

void inspect(const Options& options) {
  if (options.stage.empty()) return survey(options);
  const Model model(Runtime(options.device, options.threads), options.model);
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

}  // namespace kiln::cli
