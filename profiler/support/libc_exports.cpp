#include "profiler/support/libc_exports.h"

#include <gnu/lib-names.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

namespace heapbuddy {
namespace {

// The dynamic symbol table of a loaded library.
class SymbolTable {
 public:
  explicit SymbolTable(const dl_phdr_info& library)
      : base_(library.dlpi_addr), segments_(library.dlpi_phdr, library.dlpi_phnum) {}

  // Every version of the function that it defines under that name. False if one was left.
  bool redirect(std::string_view name, void* replacement) const {
    const auto* const names = table<const char>(DT_STRTAB);
    for (ElfW(Sym) & symbol : std::span(table<ElfW(Sym)>(DT_SYMTAB), count())) {
      if (symbol.st_shndx == SHN_UNDEF || &names[symbol.st_name] != name) continue;
      // The dynamic linker adds the base, and the sum may wrap around.
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC ||
          !overwrite(symbol.st_value, reinterpret_cast<uintptr_t>(replacement) - base_)) {
        return false;
      }
    }
    return true;
  }

 private:
  // Null if the library has none.
  template <class Entry>
  Entry* table(ElfW(Sxword) tag) const {
    for (const ElfW(Phdr) & segment : segments_) {
      if (segment.p_type != PT_DYNAMIC) continue;
      for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(base_ + segment.p_vaddr);
           entry->d_tag != DT_NULL; ++entry) {
        // The loader has added the base, unless the section is read-only.
        const uintptr_t start = entry->d_un.d_ptr;
        if (entry->d_tag == tag) {
          return reinterpret_cast<Entry*>(start < base_ ? start + base_ : start);
        }
      }
    }
    return nullptr;
  }

  // Only the hash table tells how many symbols there are: its last chain ends at the last one.
  size_t count() const {
    const auto* const header = table<const uint32_t>(DT_GNU_HASH);
    if (header == nullptr) return 0;
    const uint32_t first_hashed = header[1];
    const std::span buckets(header + 4 + header[2] * (sizeof(ElfW(Addr)) / 4), header[0]);
    uint32_t last = 0;
    for (const uint32_t start : buckets) last = std::max(last, start);
    if (last < first_hashed) return 0;
    const uint32_t* const chains = buckets.data() + buckets.size();
    while ((chains[last - first_hashed] & 1) == 0) ++last;
    return last + 1;
  }

  // The page may also hold code that is running, so it never loses a permission.
  bool overwrite(ElfW(Addr) & word, ElfW(Addr) value) const {
    const auto address = reinterpret_cast<uintptr_t>(&word);
    const size_t page_bytes = getpagesize();
    void* const page = reinterpret_cast<void*>(address / page_bytes * page_bytes);
    for (const ElfW(Phdr) & segment : segments_) {
      if (segment.p_type != PT_LOAD || address - base_ - segment.p_vaddr >= segment.p_memsz) {
        continue;
      }
      const int usual = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                        ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
      if (mprotect(page, page_bytes, usual | PROT_WRITE) != 0) return false;
      word = value;
      mprotect(page, page_bytes, usual);
      return true;
    }
    return false;
  }

  uintptr_t base_;
  std::span<const ElfW(Phdr)> segments_;
};

}  // namespace

bool redirect_libc_export(const char* name, void* replacement) {
  struct Request {
    const char* name;
    void* replacement;
  } request{name, replacement};
  const auto visit = [](dl_phdr_info* library, size_t /*size*/, void* data) {
    const Request& wanted = *static_cast<Request*>(data);
    const std::string_view path = library->dlpi_name;
    // Before glibc 2.34, libpthread exports some of libc's functions too.
    const bool is_libc = path.ends_with("/" LIBC_SO) || path.ends_with("/" LIBPTHREAD_SO);
    return is_libc && !SymbolTable(*library).redirect(wanted.name, wanted.replacement) ? 1 : 0;
  };
  return dl_iterate_phdr(visit, &request) == 0;
}

}  // namespace heapbuddy
