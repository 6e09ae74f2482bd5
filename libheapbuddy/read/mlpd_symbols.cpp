#include "libheapbuddy/read/mlpd_symbols.h"

#include <algorithm>
#include <charconv>
#include <new>
#include <utility>

#include "libheapbuddy/base/framework.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy::mlpd {
namespace {

// The log profiler's own ceiling, and its default.
constexpr size_t kMaxFrames = 32;
constexpr size_t kMaxVtables = 10'000'000;

// What a kill left unnamed.
constexpr const char* kUnknownType = "(unknown type)";
constexpr const char* kUnknownMethod = "(unknown method)";

size_t max_frames_of(const FileHeader& header) {
  size_t frames = kMaxFrames;
  const std::string_view text = header.option("maxframes").value_or("");
  std::from_chars(text.begin(), text.end(), frames);
  return std::min(frames, kMaxFrames);
}

// "Shop.Cart" for the class "Shop.Cart<T>" and for the method "Shop.Cart`1/Line<int>:Add ()".
std::string outermost_type(std::string_view name) {
  return std::string(name.substr(0, name.find_first_of("<`/:[", 1)));
}

}  // namespace

SymbolTable::SymbolTable(const FileHeader& header)
    : has_vtables_(header.version >= kVtableVersion), max_frames_(max_frames_of(header)) {}

void SymbolTable::add_image(uint64_t image, std::string_view path) {
  path.remove_prefix(path.find_last_of("/\\") + 1);
  assemblies_[image] = path.substr(0, path.rfind('.'));
}

void SymbolTable::add_assembly(uint64_t image, std::string_view name) {
  assemblies_[image] = name.substr(0, name.find(','));
}

void SymbolTable::add_class(uint64_t type, uint64_t image, std::string_view name) {
  classes_[type] = {image, std::string(name)};
  images_[outermost_type(name)] = image;
  if (!has_vtables_) add_vtable(type, 0, type);
}

void SymbolTable::add_vtable(uint64_t vtable, uint64_t domain, uint64_t type) {
  VtableId id = vtable_at(vtable);
  if (vtables_[id].class_pointer || id < defined_vtables_) {
    id = begin_vtable(vtable);
    ++generation_;
  }
  vtables_[id].class_pointer = type;
  vtables_[id].domain = domain;
  if (domain != 0) vtables_of_domain_[domain].push_back(id);
}

void SymbolTable::add_method(uint64_t method, std::string_view name) {
  methods_[method] = {std::string(name)};
}

void SymbolTable::forget_domain(uint64_t domain) {
  for (const VtableId id : vtables_of_domain_[domain]) vtables_[id].is_gone = true;
  vtables_of_domain_.erase(domain);
  ++generation_;
}

std::optional<VtableId> SymbolTable::named_vtable_at(uint64_t pointer) {
  const VtableId* const known = vtable_ids_.find(pointer | 1);
  if (known == nullptr) return std::nullopt;
  const VtableId id = *known;
  const Vtable vtable = vtables_[id];
  const auto type = vtable.class_pointer ? classes_.find(*vtable.class_pointer) : classes_.end();
  if (vtable.is_gone || type == classes_.end()) return std::nullopt;
  if (id >= defined_vtables_ || types_[vtable.type].name != kUnknownType ||
      type->second.name == kUnknownType) {
    return id;
  }
  // Its class was named only after its definition had been delivered.
  add_vtable(pointer, vtable.domain, *vtable.class_pointer);
  return vtable_at(pointer);
}

VtableId SymbolTable::begin_vtable(uint64_t pointer) {
  require_room("vtables", vtables_.size(), kMaxVtables);
  vtables_.push_back({pointer});
  return vtable_ids_[pointer | 1] = vtables_.size() - 1;
}

SiteId SymbolTable::add_site(VtableId vtable, StackId stack) {
  if (sites_.size() >= kMaxContextCap) {
    stack = kOverflowStack;
    if (const SiteId* const known = site_ids_.find(key_of(vtable, stack))) return *known;
  }
  sites_.push_back({vtable, stack, 0});
  return site_ids_[key_of(vtable, stack)] = sites_.size() - 1;
}

StackId SymbolTable::stack_of_call(StackId caller, uint64_t pointer) {
  const auto known = methods_.find(pointer);
  Method unknown;
  if (known == methods_.end()) unknown.name = kUnknownMethod;
  Method& method = known != methods_.end() ? known->second : unknown;
  if (!method.id) {
    // A dynamic method is the program's own code.
    if (method.name.starts_with("(wrapper ") &&
        !method.name.starts_with("(wrapper dynamic-method)")) {
      return caller;
    }
    const auto [entry, is_new] = method_ids_.try_emplace(method.name, method_ids_.size());
    if (is_new) new_methods_.emplace_back(entry->first);
    method.id = entry->second;
  }
  const uint64_t key = key_of(caller, *method.id);
  if (const StackId* const stack = stack_ids_.find(key)) return *stack;
  const StackId stack = kFirstStack + stack_ids_.size();
  if (stack == kMaxStacks) return kOverflowStack;
  new_stacks_.push_back({caller, *method.id});
  return stack_ids_[key] = stack;
}

StackId SymbolTable::stack_of(std::span<const uint64_t> methods) {
  StackId stack = methods.size() >= max_frames_ ? kTruncatedStack : kEmptyStack;
  for (const uint64_t method : methods) stack = stack_of_call(stack, method);
  return stack;
}

void SymbolTable::define(RecordSink& sink) {
  if (vtable_ids_.failed() || site_ids_.failed() || stack_ids_.failed() || context_ids_.failed()) {
    throw std::bad_alloc();
  }
  MethodId id = method_ids_.size() - new_methods_.size();
  for (const std::string_view name : std::exchange(new_methods_, {})) {
    sink.on_method({std::string(name), assembly_of_method(name)});
    sink.on_frame({id++});
  }
  for (const StackDefinition& stack : std::exchange(new_stacks_, {})) sink.on_stack(stack);
  for (; defined_vtables_ < vtables_.size(); ++defined_vtables_) {
    vtables_[defined_vtables_].type = define_type(vtables_[defined_vtables_], sink);
  }
  for (; defined_sites_ < sites_.size(); ++defined_sites_) {
    Site& site = sites_[defined_sites_];
    const ContextDefinition context = {type_of(site.vtable), site.stack};
    const size_t count = context_ids_.size();
    ContextId& known = context_ids_[key_of(context.type, context.stack)];
    if (context_ids_.size() > count) {
      known = count;
      sink.on_context(context);
    }
    site.context = known;
  }
}

TypeId SymbolTable::define_type(const Vtable& vtable, RecordSink& sink) {
  const auto known = vtable.class_pointer ? classes_.find(*vtable.class_pointer) : classes_.end();
  const Class named = known != classes_.end() ? known->second : Class{0, kUnknownType};
  const auto [entry, is_new] = type_ids_.try_emplace(named.name, types_.size());
  if (is_new) {
    require_room("types", types_.size(), kMaxTypes);
    types_.push_back({named.name, assembly_of(named.image)});
    sink.on_type({named.name});
  }
  return entry->second;
}

std::string SymbolTable::assembly_of(uint64_t image) const {
  const auto known = assemblies_.find(image);
  return known != assemblies_.end() ? known->second : "";
}

// The file has only a method's name, so its assembly is that of the class which the name begins
// with.
std::string SymbolTable::assembly_of_method(std::string_view method) const {
  const std::string type = outermost_type(method);
  if (const auto known = images_.find(type); known != images_.end()) {
    return assembly_of(known->second);
  }
  // Mono names the methods of System.String as "string:Concat", and so for each primitive type.
  const bool is_primitive = std::ranges::all_of(type, [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
  });
  return is_primitive || is_framework_assembly(type) ? "mscorlib" : "";
}

}  // namespace heapbuddy::mlpd
