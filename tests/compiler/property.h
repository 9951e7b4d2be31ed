#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <string>

// RapidCheck, behind a header that is quick to compile. A property draws what it needs as it goes, and fails by
// throwing; RapidCheck then shrinks the draws.
namespace kiln::test {

// Tries `cases` times KILN_TEST_EFFORT cases, which depend only on KILN_TEST_SEED.
void check_property(int cases, const std::function<void()>& property);

// Both ends are included, and it shrinks toward `low`.
int64_t draw(int64_t low, int64_t high);
inline bool chance(int percent) { return draw(0, 99) >= 100 - percent; }

template <class List>
auto one_of(const List& list) {
  return *std::next(list.begin(), draw(0, std::ssize(list) - 1));
}

template <class T>
T one_of(std::initializer_list<T> list) {
  return one_of<std::initializer_list<T>>(list);
}

template <class List>
List shuffled(List list) {
  for (int64_t i = 0; i + 1 < std::ssize(list); ++i) std::swap(list[i], list[draw(i, std::ssize(list) - 1)]);
  return list;
}

// Adds to what a failure prints.
void note(const std::string& text);
void require(bool holds, const std::string& otherwise);
// For a description of a difference.
inline void require_none(const std::string& fault) { require(fault.empty(), fault); }

}  // namespace kiln::test
