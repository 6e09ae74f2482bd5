#include "libheapbuddy/process/elf_symbols.h"

// What `run`, `attach`, `doctor` and the module read of a host's executable and libraries.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  heapbuddy::read_elf_symbols({data, size});
  heapbuddy::read_elf_linkage({data, size});
  heapbuddy::find_in_symbol_table({data, size}, "f");
  return 0;
}
