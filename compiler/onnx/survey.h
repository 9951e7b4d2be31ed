#pragma once

#include <functional>
#include <string>

#include "compiler/ops/custom/library.h"

namespace kiln {

using SurveySink = std::function<void(const char* topic, const std::string& line)>;

// Says what a file holds and all that keeps it from loading, as kiln_survey_file does.
void survey_onnx_file(const std::string& path, const custom::Library& host_ops, const SurveySink& sink);

}  // namespace kiln
