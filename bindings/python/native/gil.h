#pragma once

#include <Python.h>
#include <unistd.h>

#include "fork.h"

namespace kiln::python {

// Lets other Python threads run during its lifetime.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  // Before 3.14, an interpreter that is exiting ends a daemon thread here by unwinding its stack, which would abort
  // in this destructor or drop references without the GIL. Later versions park the thread, so do the same.
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) pause();
    }
  }

 private:
  CallInFlight call_;  // first, as the GIL guards it
  PyThreadState* state_;
};

}  // namespace kiln::python
