// NOLINTNEXTLINE(bugprone-reserved-identifier): libstdc++ exports this, and declares it in no header
namespace __gnu_cxx {
void __freeres() noexcept;
}

namespace {

// The library's own copy of libstdc++ reserves memory for exceptions when it is loaded, and would never give it back.
[[gnu::destructor]] void free_exception_reserve() { __gnu_cxx::__freeres(); }

}  // namespace
