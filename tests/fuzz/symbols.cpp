#include "profiler/symbols/symbol_files.h"

// The module's checks of an .mdb and a portable PDB.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const heapbuddy::Bytes file(data, size);
  heapbuddy::examine_mdb(file, "00000000-0000-0000-0000-000000000000");
  heapbuddy::is_whole_portable_pdb(file);
  return 0;
}
