#pragma once

namespace heapbuddy {

// Changes what the C library exports under `name`, so that every later lookup finds `replacement`:
// that of a library as it is loaded, a lazy binding, or dlsym(). Imports that are bound already,
// as the module's own are, keep the original. False if the symbol table cannot be written.
bool redirect_libc_export(const char* name, void* replacement);

}  // namespace heapbuddy
