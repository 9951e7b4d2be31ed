#pragma once

#include "library.h"

namespace kiln::python {

void set_up_interrupts();

// During its lifetime, Ctrl-C cancels the context and is then passed on to Python, which could not itself act before
// the run had ended. Afterwards the context is resumed and the handler is as it was. It needs the GIL at both ends,
// and does nothing except on the main thread, which is the one that Python interrupts.
class Interruptible {
 public:
  explicit Interruptible(const Context& context);
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

 private:
  const Context* context_ = nullptr;
};

}  // namespace kiln::python
