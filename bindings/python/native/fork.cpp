#include "fork.h"

#include <pthread.h>

#include "library.h"

namespace kiln::python {
namespace {

int calls_in_flight = 0;
bool has_loaded_drivers = false;
bool has_opened_gpu = false;
bool inherited_drivers = false;
const char* spoiled_when = nullptr;

void in_child() {
  inherited_drivers = has_loaded_drivers;
  if (calls_in_flight > 0) spoiled_when = "while another thread was inside kiln";
  if (has_opened_gpu) spoiled_when = "after kiln had opened a GPU";
}

[[noreturn]] void refuse(const std::string& what, const char* when) {
  throw Error(KILN_UNSUPPORTED, "this process cannot use " + what + ", as it was forked " + when +
                                    ": start it with multiprocessing's \"spawn\" or \"forkserver\" method");
}

}  // namespace

void watch_forks() { pthread_atfork(nullptr, nullptr, in_child); }

CallInFlight::CallInFlight() { ++calls_in_flight; }
CallInFlight::~CallInFlight() { --calls_in_flight; }

void before_loading_drivers() {
  if (inherited_drivers) refuse("GPU drivers", "after kiln had loaded them");
  has_loaded_drivers = true;
}

void after_opening_gpu() { has_opened_gpu = true; }

bool is_spoiled_by_fork() { return spoiled_when != nullptr; }
void refuse_after_fork() { refuse("kiln", spoiled_when); }

}  // namespace kiln::python
