#include "profiler/native/loaded_objects.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <new>
#include <span>
#include <thread>

namespace heapbuddy {
namespace {

#if defined(__x86_64__)
constexpr uint32_t kCallSlot = R_X86_64_JUMP_SLOT;
constexpr std::array<uint32_t, 2> kPointers = {R_X86_64_GLOB_DAT, R_X86_64_64};
#elif defined(__aarch64__)
constexpr uint32_t kCallSlot = R_AARCH64_JUMP_SLOT;
constexpr std::array<uint32_t, 2> kPointers = {R_AARCH64_GLOB_DAT, R_AARCH64_ABS64};
#else
constexpr uint32_t kCallSlot = UINT32_MAX;
constexpr std::array<uint32_t, 0> kPointers = {};
#endif

// Keeps visits and forks apart: a visit holds the loader's lock on its list of objects, and a child
// would inherit that lock held. Visits never wait for each other here, because a visitor may
// already hold the loader's lock, inside the program's own dl_iterate_phdr(). For the same reason
// every wait gives up in the end.
class Visit {
 public:
  Visit() {
    [[maybe_unused]] static const int fork_handlers = pthread_atfork(
        [] {
          ++forks_;
          wait_until([] { return visits_ == 0; });
        },
        [] { --forks_; }, [] { forks_ = visits_ = 0; });
    const bool has_entered = wait_until([] {
      ++visits_;
      if (forks_ == 0) return true;
      --visits_;
      return false;
    });
    if (!has_entered) ++visits_;
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { --visits_; }

 private:
  static bool wait_until(bool (*is_over)()) {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 500ms;
    while (!is_over()) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::sleep_for(100us);
    }
    return true;
  }

  static inline std::atomic<int> visits_{0};
  static inline std::atomic<int> forks_{0};
};

// Variables beyond this are not searched.
constexpr uintptr_t kMaxVariableBytes = 4 << 20;

// Follows a link of the version tables, in which 0 ends a list.
template <class Entry>
const Entry* after(const void* entry, size_t bytes) {
  return bytes != 0 ? reinterpret_cast<const Entry*>(static_cast<const char*>(entry) + bytes)
                    : nullptr;
}

}  // namespace

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : path_(info.dlpi_name), base_(info.dlpi_addr) {
  const uintptr_t page = getpagesize();
  for (const ElfW(Phdr) & header : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const AddressRange range = {base_ + header.p_vaddr, base_ + header.p_vaddr + header.p_memsz};
    if (header.p_type == PT_DYNAMIC) dynamic_ = reinterpret_cast<const ElfW(Dyn)*>(range.start);
    if (header.p_type == PT_GNU_EH_FRAME) unwind_index_ = range.start;
    if (header.p_type == PT_GNU_RELRO) {
      read_only_after_loading_ = {range.start / page * page, range.end / page * page};
    }
    if (header.p_type != PT_LOAD) continue;
    if ((header.p_flags & PF_W) != 0) writable_.push_back(range);
    if ((header.p_flags & PF_X) != 0 && code_.end == 0) code_ = range;
  }
}

uintptr_t LoadedObject::value_of(int64_t tag) const {
  for (const auto* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

// glibc turns some of these offsets into addresses, unless the section is read-only.
template <class Entry>
const Entry* LoadedObject::table(int64_t tag) const {
  const uintptr_t value = value_of(tag);
  return reinterpret_cast<const Entry*>(value != 0 && value < base_ ? base_ + value : value);
}

// Only the hash tables tell. In GNU's, the last symbol ends the chain of the highest bucket.
size_t LoadedObject::symbol_count() const {
  if (const auto* const classic = table<uint32_t>(DT_HASH)) return classic[1];
  const auto* const gnu = table<uint32_t>(DT_GNU_HASH);
  if (gnu == nullptr || gnu[0] == 0) return 0;
  const uint32_t first_hashed = gnu[1];
  const std::span buckets(gnu + 4 + gnu[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t)), gnu[0]);
  size_t last = std::ranges::max(buckets);
  if (last < first_hashed) return first_hashed;
  const uint32_t* const chains = buckets.data() + buckets.size();
  while (chains[last - first_hashed] % 2 == 0) ++last;
  return last + 1;
}

// Empty unless the symbol is undefined here, and was linked against a version.
std::string_view LoadedObject::version_of(size_t symbol) const {
  const auto* const versions = table<ElfW(Half)>(DT_VERSYM);
  const auto* file = table<ElfW(Verneed)>(DT_VERNEED);
  for (; versions != nullptr && file != nullptr; file = after<ElfW(Verneed)>(file, file->vn_next)) {
    for (const auto* one = after<ElfW(Vernaux)>(file, file->vn_aux); one != nullptr;
         one = after<ElfW(Vernaux)>(one, one->vna_next)) {
      if (one->vna_other == versions[symbol]) return table<char>(DT_STRTAB) + one->vna_name;
    }
  }
  return {};
}

void LoadedObject::for_each_export(const std::function<void(const Export&)>& visit) const {
  constexpr ElfW(Half) kOldVersion = 0x8000;
  const auto* const names = table<char>(DT_STRTAB);
  const auto* const versions = table<ElfW(Half)>(DT_VERSYM);
  const std::span symbols(table<ElfW(Sym)>(DT_SYMTAB), symbol_count());
  for (size_t index = 0; index < symbols.size(); ++index) {
    const ElfW(Sym)& symbol = symbols[index];
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC) &&
        (versions == nullptr || (versions[index] & kOldVersion) == 0)) {
      visit({names + symbol.st_name, base_ + symbol.st_value, symbol.st_size});
    }
  }
}

void* LoadedObject::exported(std::string_view name) const {
  uintptr_t found = 0;
  for_each_export([&](const Export& one) {
    if (one.name == name) found = one.start;
  });
  return reinterpret_cast<void*>(found);
}

std::string_view LoadedObject::soname() const {
  return value_of(DT_SONAME) != 0 ? table<char>(DT_STRTAB) + value_of(DT_SONAME) : "";
}

// Every linker writes the index in one form: after its version and encodings come an offset, a
// count, and for each function two signed 32-bit offsets from the index, the first to its start.
std::vector<uintptr_t> LoadedObject::function_starts() const {
  constexpr std::array<uint8_t, 4> kUsualForm = {1, 0x1b, 0x03, 0x3b};
  const auto* const words = reinterpret_cast<const int32_t*>(unwind_index_);
  std::vector<uintptr_t> starts;
  if (words == nullptr || std::memcmp(words, kUsualForm.data(), kUsualForm.size()) != 0) {
    return starts;
  }
  for (int32_t index = 0; index < words[2]; ++index) {
    starts.push_back(unwind_index_ + words[3 + 2 * index]);
  }
  return starts;
}

void LoadedObject::for_each_import(const std::function<void(const Import&)>& visit) const {
  const auto* const symbols = table<Elf64_Sym>(DT_SYMTAB);
  const auto* const names = table<char>(DT_STRTAB);
  for (const auto& [start, size] :
       {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)}) {
    if (value_of(start) == 0 || kPointers.empty()) continue;
    for (const Elf64_Rela& relocation :
         std::span(table<Elf64_Rela>(start), value_of(size) / sizeof(Elf64_Rela))) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      const uintptr_t slot = base_ + relocation.r_offset;
      if ((type != kCallSlot && std::ranges::count(kPointers, type) == 0) ||
          slot % sizeof(void*) != 0 || std::ranges::none_of(writable_, [&](AddressRange range) {
            return range.contains(slot);
          })) {
        continue;
      }
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      const uintptr_t value = *reinterpret_cast<const uintptr_t*>(slot);
      const bool is_defined_here = symbol.st_shndx != SHN_UNDEF;
      const bool is_unbound = type == kCallSlot && code_.contains(value) &&
                              !(is_defined_here && value == base_ + symbol.st_value);
      visit({names + symbol.st_name, reinterpret_cast<void**>(slot), is_unbound,
             is_unbound ? version_of(ELF64_R_SYM(relocation.r_info)) : ""});
    }
  }
}

bool LoadedObject::set_import(void** slot, void* function) const {
  const uintptr_t page_bytes = getpagesize();
  const auto address = reinterpret_cast<uintptr_t>(slot);
  void* const page = reinterpret_cast<void*>(address / page_bytes * page_bytes);
  const bool is_protected = read_only_after_loading_.contains(address);
  if (is_protected && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
  std::atomic_ref(*slot).store(function, std::memory_order_release);
  if (is_protected) mprotect(page, page_bytes, PROT_READ);
  return true;
}

void LoadedObject::replace_copies(void* original, void* function) const {
  for (const AddressRange range : writable_) {
    const uintptr_t start =
        (std::max(range.start, read_only_after_loading_.end) + sizeof(void*) - 1) / sizeof(void*) *
        sizeof(void*);
    for (uintptr_t at = start; at + sizeof(void*) <= std::min(range.end, start + kMaxVariableBytes);
         at += sizeof(void*)) {
      const std::atomic_ref word(*reinterpret_cast<void**>(at));
      if (void* expected = original; word.load(std::memory_order_relaxed) == original) {
        word.compare_exchange_strong(expected, function);
      }
    }
  }
}

void for_each_object(const std::function<bool(const LoadedObject&, LoadCounts)>& visit) {
  // No exception may cross the dynamic linker.
  const auto call = [](dl_phdr_info* info, size_t /*bytes*/, void* data) noexcept {
    try {
      return (*static_cast<decltype(&visit)>(data))(LoadedObject(*info),
                                                    {info->dlpi_adds, info->dlpi_subs})
                 ? 0
                 : 1;
    } catch (const std::bad_alloc&) {
      return -1;
    }
  };
  const Visit visiting;
  if (dl_iterate_phdr(call, const_cast<void*>(static_cast<const void*>(&visit))) < 0) {
    throw std::bad_alloc();
  }
}

std::optional<LoadedObject> object_containing(const void* code) {
  std::optional<LoadedObject> found;
  for_each_object([&](const LoadedObject& object, LoadCounts /*counts*/) {
    if (object.code().contains(reinterpret_cast<uintptr_t>(code))) found = object;
    return !found;
  });
  return found;
}

LoadCounts load_counts() {
  LoadCounts found;
  for_each_object([&](const LoadedObject& /*object*/, LoadCounts counts) {
    found = counts;
    return false;
  });
  return found;
}

void* global_function(const char* name) {
  void* found = dlsym(RTLD_DEFAULT, name);
  dlerror();
  bool is_stub = false;
  for_each_object([&](const LoadedObject& object, LoadCounts /*counts*/) {
    is_stub |= object.path().empty() && object.code().contains(reinterpret_cast<uintptr_t>(found));
    if (!is_stub) return false;
    void* const defined = object.exported(name);
    if (defined != nullptr) found = defined;
    return defined == nullptr;
  });
  return found;
}

// dladdr() takes the lock that dlopen() holds, and changes nothing.
void wait_for_loader() {
  Dl_info unused{};
  dladdr(nullptr, &unused);
}

}  // namespace heapbuddy
