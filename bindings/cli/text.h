// How names, types and times are shown.
#pragma once

#include <kiln/kiln.h>

#include <string>
#include <string_view>

namespace kiln::cli {

// Text that a terminal shows as it is: bytes of control characters and of malformed UTF-8 become escapes such as
// \x1b, except for the characters in `kept`. The locale must be a UTF-8 one.
std::string printable(std::string_view text, std::string_view kept = "");

// Such as "float32[1, 3]".
std::string describe(const kiln_tensor& tensor);

// Such as "12.3 us".
std::string duration(double nanoseconds);

}  // namespace kiln::cli
