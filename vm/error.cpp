// Asking the locale would bring all of the C++ library's locales into libkiln_rt.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#include "vm/error.h"

// The one copy of fmt's code: Debian ships no static library, and libkiln should not need the shared one.
#include <fmt/format-inl.h>

template auto fmt::detail::dragonbox::to_decimal(float) noexcept -> fmt::detail::dragonbox::decimal_fp<float>;
template auto fmt::detail::dragonbox::to_decimal(double) noexcept -> fmt::detail::dragonbox::decimal_fp<double>;
template auto fmt::detail::thousands_sep_impl(fmt::detail::locale_ref) -> fmt::detail::thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl(fmt::detail::locale_ref) -> char;

namespace kiln {

void report_bug(const char* broken_invariant) {
  fail(Status::Internal, "bug in kiln: expected that {}", broken_invariant);
}

}  // namespace kiln
