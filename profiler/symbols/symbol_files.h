#pragma once

#include <string>
#include <string_view>

#include "libheapbuddy/base/mapped_vector.h"

// Mono's readers trust the offsets in a symbol file, so one that a deploy left half written crashes
// the program. These functions check a file before Mono sees it.
namespace heapbuddy {

enum class SymbolFileState { kWhole, kDamaged, kOfAnotherBuild };

// `guid` is the assembly's module version id, as Mono spells it.
SymbolFileState examine_mdb(Bytes file, std::string_view guid);

// These do not check the build: Mono itself ignores a portable PDB of another one.
bool is_portable_pdb(Bytes file);
bool is_whole_portable_pdb(Bytes file);

// An .mdb for that assembly which lists no method.
std::string empty_mdb(std::string_view guid);

}  // namespace heapbuddy
