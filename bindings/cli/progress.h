#pragma once

#include <kiln/kiln.hpp>

#include "commands.h"

namespace kiln::cli {

// The runtime that the options ask for. If stderr is a terminal, it shows there how far compilation has come.
Runtime runtime_with_progress(const Options& options);

}  // namespace kiln::cli
