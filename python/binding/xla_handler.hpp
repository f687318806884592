// The foreign function through which a program that JAX has compiled launches a kernel. It runs on
// XLA's threads, without the interpreter, and never searches. varitune._jax writes its calls.
#pragma once

#include "binding.hpp"

namespace varitune {
class ArrayKernel;
}

namespace varitune::python {

/// Lets programs find a kernel by its key. The caller keeps it for good. `tunes` says whether it is
/// served only the results of its own use.
void offer_to_xla(ArrayKernel& kernel, const std::string& key, bool tunes);

/// The function to register for the CPU, or for CUDA.
nb::capsule xla_handler(bool on_gpu);

}  // namespace varitune::python
