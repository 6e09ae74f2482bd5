#include "profiler/mono/hidden_symbols.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>

#include "libheapbuddy/base/mapped_file.h"
#include "libheapbuddy/process/elf_symbols.h"

namespace heapbuddy {
namespace {

// An object's first page is loaded unchanged, and holds its layout and its build id.
constexpr size_t kIdentifyingBytes = 4096;

}  // namespace

void* find_hidden_symbol(const void* neighbour, const char* name,
                         std::optional<size_t> variable_size) {
  Dl_info info;
  link_map* object = nullptr;
  if (dladdr1(neighbour, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) {
    return nullptr;
  }
  const MappedFile file(*object->l_name != '\0' ? object->l_name : "/proc/self/exe");
  if (file.bytes().size() < kIdentifyingBytes ||
      std::memcmp(file.bytes().data(), info.dli_fbase, kIdentifyingBytes) != 0) {
    return nullptr;
  }
  const std::optional<ElfDefinition> found = find_in_symbol_table(file.bytes(), name);
  if (!found || variable_size != (found->is_function ? std::nullopt : std::optional(found->size))) {
    return nullptr;
  }
  return reinterpret_cast<void*>(object->l_addr + found->address);
}

}  // namespace heapbuddy
