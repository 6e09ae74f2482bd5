#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/base/mapped_map.h"
#include "libheapbuddy/format/record_sink.h"
#include "libheapbuddy/read/mlpd_events.h"

namespace heapbuddy::mlpd {

// One life of a vtable. Mono gives its address to another once its AppDomain has gone.
using VtableId = uint32_t;
// A vtable and a stack.
using SiteId = uint32_t;

// Turns Mono's pointers into a log's definitions. One thread may use what another has yet to name,
// so ids are given at once, and get their names in define(), at the next sync point. Throws
// FormatError past the limits.
class SymbolTable {
 public:
  struct Type {
    std::string name;
    std::string assembly;
  };

  explicit SymbolTable(const FileHeader& header);

  void add_image(uint64_t image, std::string_view path);
  void add_assembly(uint64_t image, std::string_view name);
  void add_class(uint64_t type, uint64_t image, std::string_view name);
  void add_vtable(uint64_t vtable, uint64_t domain, uint64_t type);
  void add_method(uint64_t method, std::string_view name);
  void forget_domain(uint64_t domain);

  VtableId vtable_at(uint64_t pointer) {
    const VtableId* const known = vtable_ids_.find(pointer | 1);
    return known != nullptr && !vtables_[*known].is_gone ? *known : begin_vtable(pointer);
  }
  SiteId site_of(VtableId vtable, StackId stack) {
    const SiteId* const known = site_ids_.find(key_of(vtable, stack));
    return known != nullptr ? *known : add_site(vtable, stack);
  }
  // The same from a vtable's pointer, if its type has been named. It is asked for each allocation.
  std::optional<SiteId> named_site_at(uint64_t pointer, StackId stack) {
    RecentSite& recent =
        recent_sites_[(pointer / 8 + uint64_t{stack} * 977) % recent_sites_.size()];
    if (recent.pointer != pointer || recent.stack != stack || recent.generation != generation_) {
      const std::optional<VtableId> vtable = named_vtable_at(pointer);
      if (!vtable) return std::nullopt;
      recent = {pointer, generation_, stack, site_of(*vtable, stack)};
    }
    return recent.site;
  }
  // The runtime's wrappers are left out, as in the module's logs.
  StackId stack_of_call(StackId caller, uint64_t method);
  StackId stack_of(std::span<const uint64_t> methods);

  // Delivers the definitions that are new. What follows is valid for the ids given before it.
  void define(RecordSink& sink);

  TypeId type_of(VtableId vtable) const { return vtables_[vtable].type; }
  VtableId vtable_of(SiteId site) const { return sites_[site].vtable; }
  TypeId type_of_site(SiteId site) const { return type_of(sites_[site].vtable); }
  ContextId context_of(SiteId site) const { return sites_[site].context; }
  const Type& type(TypeId id) const { return types_[id]; }
  size_t type_count() const { return types_.size(); }

 private:
  struct Class {
    uint64_t image;
    std::string name;
  };
  struct Vtable {
    uint64_t pointer;
    std::optional<uint64_t> class_pointer = {};
    uint64_t domain = 0;
    TypeId type = 0;
    bool is_gone = false;
  };
  struct Method {
    std::string name;
    std::optional<MethodId> id = {};
  };
  struct Site {
    VtableId vtable;
    StackId stack;
    ContextId context;
  };

  struct RecentSite {
    uint64_t pointer;
    uint64_t generation;
    StackId stack;
    SiteId site;
  };

  static uint64_t key_of(uint32_t first, uint32_t second) {
    return (uint64_t{first} + 1) << 32 | second;
  }

  std::optional<VtableId> named_vtable_at(uint64_t pointer);
  VtableId begin_vtable(uint64_t pointer);
  SiteId add_site(VtableId vtable, StackId stack);
  TypeId define_type(const Vtable& vtable, RecordSink& sink);
  std::string assembly_of(uint64_t image) const;
  std::string assembly_of_method(std::string_view method) const;

  const bool has_vtables_;
  const size_t max_frames_;

  std::unordered_map<uint64_t, std::string> assemblies_;  // by image
  std::unordered_map<uint64_t, Class> classes_;
  std::unordered_map<std::string, uint64_t> images_;  // by a class's name without its arguments
  std::unordered_map<uint64_t, Method> methods_;
  std::map<uint64_t, std::vector<VtableId>> vtables_of_domain_;

  std::vector<Vtable> vtables_;
  std::vector<Site> sites_;
  std::vector<Type> types_;
  MappedMap<VtableId> vtable_ids_;
  MappedMap<SiteId> site_ids_;
  MappedMap<StackId> stack_ids_;
  MappedMap<ContextId> context_ids_;
  std::unordered_map<std::string, TypeId> type_ids_;
  std::unordered_map<std::string, MethodId> method_ids_;

  std::array<RecentSite, 1 << 13> recent_sites_{};
  uint64_t generation_ = 1;  // rises when a pointer may have come to mean another vtable

  size_t defined_vtables_ = 0;
  size_t defined_sites_ = 0;
  std::vector<std::string_view> new_methods_;  // keys of `method_ids_`
  std::vector<StackDefinition> new_stacks_;
};

}  // namespace heapbuddy::mlpd
