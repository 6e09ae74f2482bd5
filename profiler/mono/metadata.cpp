#include "profiler/mono/metadata.h"

#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <string>

#include "libheapbuddy/format/limits.h"
#include "profiler/mono/api.h"

namespace heapbuddy {
namespace {

static_assert(kMaxTypes < 1 << 20);

// The value that `methods_` has for a wrapper. Other values are an id plus one.
constexpr uint64_t kHidden = UINT64_MAX;

constexpr unsigned kMethodBits = std::bit_width(kMaxMethods);
constexpr unsigned kFrameBits = std::bit_width(kUnlistedFrame);
constexpr unsigned kOffsetBits = 19;
constexpr uint32_t kNoOffset = (1 << kOffsetBits) - 1;

std::string take_name(char* allocated) {
  std::string name = allocated != nullptr ? allocated : "(unnamed)";
  mono.free(allocated);
  return name;
}

// Mono counts a dynamic method as a wrapper, but it is the program's own code and gets a frame.
bool is_runtime_wrapper(const std::string& name) {
  return name.starts_with("(wrapper ") && !name.starts_with("(wrapper dynamic-method)");
}

// Roslyn names the classes of iterators and of async methods alike.
Category category_of(MonoClass* type, const std::string& name) {
  MonoClass* const parent = mono.class_get_parent(type);
  if (parent == nullptr) return Category::kOther;
  if (name.find(".<") != std::string::npos &&
      mono.class_get_method_from_name(type, "SetStateMachine", 1) != nullptr) {
    return Category::kAsyncState;
  }
  const std::string parent_name = take_name(mono.type_get_name(mono.class_get_type(parent)));
  return parent_name == "System.ValueType"           ? Category::kStruct
         : parent_name == "System.Enum"              ? Category::kEnum
         : parent_name == "System.MulticastDelegate" ? Category::kDelegate
                                                     : Category::kOther;
}

struct Walk {
  std::vector<ManagedCall> calls;  // innermost first
  bool is_out_of_memory = false;

  // True ends the walk. No exception may cross Mono's frames.
  mono_bool add(const ManagedCall& call) noexcept {
    try {
      if (call.method != nullptr) calls.push_back(call);
    } catch (const std::bad_alloc&) {
      is_out_of_memory = true;
    }
    return is_out_of_memory;
  }
};

MonoDomain* current_domain() {
  MonoDomain* const domain = mono.domain_get();
  return domain != nullptr ? domain : mono.get_root_domain();
}

// Mono keeps the lines of code that domains share under the root domain, so that is tried second.
MonoDebugSourceLocation* find_source(const ManagedCall& call) {
  if (!mono.debug_enabled() || call.native_offset == kNoOffset) return nullptr;
  const auto find_in = [&](MonoDomain* domain) {
    return mono.debug_lookup_source_location(call.method, call.native_offset, domain);
  };
  MonoDomain* const root = mono.get_root_domain();
  MonoDebugSourceLocation* const source = find_in(call.domain);
  return source != nullptr || call.domain == root ? source : find_in(root);
}

}  // namespace

TypeShape Metadata::learn_type(MonoObject* object) {
  MonoVTable* const vtable = object->vtable;
  MonoClass* const type = mono.vtable_class(vtable);
  TypeShape shape = shape_of(object, type);
  const std::string name = take_name(mono.type_get_name(mono.class_get_type(type)));
  shape.id = contexts_.type_named(name, category_of(type, name));
  if (name == "System.Threading.ThreadAbortException") abort_type_ = shape.id;
  if (name == "System.Threading.ThreadInterruptedException") interrupt_type_ = shape.id;
  remember(types_, reinterpret_cast<uintptr_t>(vtable), std::bit_cast<uint64_t>(shape));
  if (report_finalizer_ && shape.kind == TypeShape::Kind::kFixed) {
    if (const std::optional<FrameId> finalizer = finalizer_of(type)) {
      report_finalizer_({shape.id, *finalizer});
    }
  }
  return shape;
}

// System.Object's own finalizer is empty, and Mono never runs it.
std::optional<FrameId> Metadata::finalizer_of(MonoClass* type) {
  for (; mono.class_get_parent(type) != nullptr; type = mono.class_get_parent(type)) {
    MonoMethod* const method = mono.class_get_method_from_name(type, "Finalize", 0);
    const std::optional<MethodId> id = method != nullptr ? method_of(method) : std::nullopt;
    if (!id) continue;
    MonoDebugMethodInfo* const symbols =
        mono.debug_enabled() ? mono.debug_lookup_method(method) : nullptr;
    // The first instructions of a finalizer may belong to no line.
    constexpr int kFirstStatement = 2;
    const FrameId frame = frame_at(
        symbols != nullptr ? mono.debug_method_lookup_location(symbols, kFirstStatement) : nullptr,
        *id);
    return frame != kUnlistedFrame ? std::optional(frame) : std::nullopt;
  }
  return std::nullopt;
}

std::optional<MethodId> Metadata::method_of(MonoMethod* method) {
  uint64_t found = methods_.find(reinterpret_cast<uintptr_t>(method));
  if (found == 0) {
    const std::string name = take_name(mono.method_full_name(method, true));
    const char* assembly = mono.image_get_name(mono.class_get_image(mono.method_get_class(method)));
    // Mono files a dynamic method under mscorlib, which --mine would hide.
    const bool has_assembly = assembly != nullptr && !name.starts_with("(wrapper ");
    found = is_runtime_wrapper(name)
                ? kHidden
                : uint64_t{contexts_.method_named(name, has_assembly ? assembly : "")} + 1;
    remember(methods_, reinterpret_cast<uintptr_t>(method), found);
  }
  return found == kHidden ? std::nullopt : std::optional<MethodId>(found - 1);
}

FrameId Metadata::frame_of(const ManagedCall& call, MethodId id) {
  return frame_at(find_source(call), id);
}

// Frees `source`.
FrameId Metadata::frame_at(MonoDebugSourceLocation* source, MethodId id) {
  if (source == nullptr) return contexts_.frame_at(id, "", 0);
  const std::string file =
      source->source_file != nullptr && source->row != 0 ? source->source_file : "";
  const uint32_t line = source->row;
  mono.debug_free_source_location(source);
  return contexts_.frame_at(id, file, line);
}

std::optional<ManagedCode> Metadata::code_at(uintptr_t return_address, MonoDomain* domain) {
  // A call is identified by its last byte, as in Mono's own walk.
  auto* const call = reinterpret_cast<uint8_t*>(return_address - 1);
  // Beneath a call into another domain lies the caller's code, which that domain does not know.
  if (domain == nullptr) domain = current_domain();
  MonoJitInfo* info = mono.jit_info_table_find(domain, call);
  if (info == nullptr && domain != mono.get_root_domain()) {
    domain = mono.get_root_domain();
    info = mono.jit_info_table_find(domain, call);
  }
  if (info == nullptr) return std::nullopt;
  const Bytes code(static_cast<const uint8_t*>(mono.jit_info_get_code_start(info)),
                   mono.jit_info_get_code_size(info));
  MonoMethod* const method = mono.jit_info_get_method(info);
  const std::optional<MethodId> id = method_of(method);
  if (!id) return ManagedCode{code, std::nullopt};
  const auto native_offset = static_cast<uint32_t>(call - code.data());
  return ManagedCode{code, frame_of({method, domain, native_offset}, *id)};
}

std::optional<FrameId> Metadata::walked_frame(const ManagedCall& call) {
  const std::optional<MethodId> id = method_of(call.method);
  if (!id) return std::nullopt;
  // A method's address has 45 significant bits. The rare offset that needs more than the other 19
  // is looked up each time.
  if (call.native_offset >> kOffsetBits != 0) return frame_of(call, *id);
  const uint64_t key =
      uint64_t{reinterpret_cast<uintptr_t>(call.method)} / 8 << kOffsetBits | call.native_offset;
  // The key has no room for the domain, so the value holds it. It also holds the id, as a freed
  // method's address may be another's by now. Those that share a key replace each other's entry.
  const uint64_t owner = (uint64_t{1} + mono.domain_get_id(call.domain)) << kMethodBits |
                         std::min<MethodId>(*id, kMaxMethods);
  if (const uint64_t found = walked_frames_.find(key); found >> kFrameBits == owner) {
    return static_cast<FrameId>(found & kUnlistedFrame);
  }
  const FrameId frame = frame_of(call, *id);
  remember(walked_frames_, key, owner << kFrameBits | frame);
  return frame;
}

std::vector<FrameId> Metadata::walk_stack() {
  Walk walk;
  // Mono's other walks name shared generic code by the running instantiation, which a return
  // address cannot tell and which has no line numbers.
  ucontext_t here;
  getcontext(&here);
  mono.stack_walk_async_safe(
      [](MonoMethod* method, MonoDomain* domain, void* /*code*/, int native_offset, void* data) {
        return static_cast<Walk*>(data)->add({method, domain != nullptr ? domain : current_domain(),
                                              static_cast<uint32_t>(native_offset)});
      },
      &here, &walk);
  if (walk.is_out_of_memory) throw std::bad_alloc();

  std::vector<FrameId> frames;
  for (const ManagedCall& call : walk.calls) {
    if (const std::optional<FrameId> frame = walked_frame(call)) frames.push_back(*frame);
  }
  return frames;
}

std::optional<FrameId> Metadata::frame_without_line(MonoMethod* method) {
  return walked_frame({method, mono.get_root_domain(), kNoOffset});
}

void Metadata::forget_pointers() {
  const std::lock_guard locked(lock_);
  types_.clear();
  methods_.clear();
  walked_frames_.clear();
}

void Metadata::forget_method(MonoMethod* method) {
  const auto key = reinterpret_cast<uintptr_t>(method);
  // Without the lock, an entry could be missed while the table is rebuilt.
  const std::lock_guard locked(lock_);
  if (methods_.find(key) != 0) methods_.set(key, 0);
}

void Metadata::remember(SharedMap& map, uint64_t key, uint64_t value) {
  const std::lock_guard locked(lock_);
  map.set(key, value);
}

}  // namespace heapbuddy
