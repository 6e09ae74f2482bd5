#include "libheapbuddy/export/hprof_classes.h"

#include <algorithm>
#include <array>

#include "libheapbuddy/base/text.h"
#include "libheapbuddy/format/object_size.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxJavaFields = UINT16_MAX;
constexpr uint64_t kJavaHeaderBytes = 16;

// In the order of FieldType.
constexpr std::array<JavaType, 9> kJavaTypes = {{{2, 8, nullptr},
                                                 {4, 1, "[Z"},
                                                 {5, 2, "[C"},
                                                 {8, 1, "[B"},
                                                 {9, 2, "[S"},
                                                 {10, 4, "[I"},
                                                 {11, 8, "[J"},
                                                 {6, 4, "[F"},
                                                 {7, 8, "[D"}}};

// A type's name in Java's form. Readers turn slashes into dots, and some look names up with slashes
// only.
std::string java_name(const std::string& type) {
  if (type == "System.Object") return "java/lang/Object";
  if (type == "System.String") return "java/lang/String";
  std::string name = valid_utf8(type);
  std::replace(name.begin(), name.end(), '/', '+');
  std::replace(name.begin(), name.end(), '.', '/');
  return name;
}

JavaClass array_class(const HeapClass& array) {
  JavaClass java;
  const bool is_vector = array.name.ends_with("[]");
  const std::string element = array.name.substr(0, array.name.size() - (is_vector ? 2 : 0));
  java.name = "[L" + java_name(element) + ";";
  if (is_vector && array.members.size() == 1) {
    const FieldDefinition& only = array.members.front();
    if (only.name.empty() && only.type != FieldType::kReference &&
        java_type(only.type).bytes == array.element_bytes) {
      java.primitive = only.type;
    }
  }
  return java;
}

JavaClass java_class(const HeapClass& one) {
  if (one.kind == ClassKind::kArray) return array_class(one);
  JavaClass java;
  java.name = java_name(one.name);
  if (one.kind == ClassKind::kString) {
    java.fields = {{"value", FieldType::kReference, 0}};
    java.instance_bytes = kJavaHeaderBytes + 8;
    return java;
  }
  java.parent = one.parent;
  java.instance_bytes = std::max(aligned_size(one.fixed_bytes), kJavaHeaderBytes);
  for (const FieldDefinition& field : one.members) {
    if (java.fields.size() == kMaxJavaFields) break;
    java.fields.push_back({source_name(field), field.type, field.offset});
  }
  return java;
}

}  // namespace

const JavaType& java_type(FieldType type) { return kJavaTypes[static_cast<size_t>(type)]; }

JavaClasses::JavaClasses(const HeapGraph& graph) {
  for (const HeapClass& one : graph.classes) {
    classes_.push_back(java_class(one));
    if (!classes_.back().primitive) by_name_.try_emplace(classes_.back().name, classes_.size() - 1);
  }
  // VisualVM cannot work out retained sizes without every one of these.
  object_ = require("java/lang/Object", std::nullopt);
  classes_[object_] = {"java/lang/Object", {}, kJavaHeaderBytes, {}, 0, {}};
  require("java/lang/Class", object_);
  const size_t reference = require("java/lang/ref/Reference", object_,
                                   {{"referent", FieldType::kReference, JavaField::kPadding}});
  for (const std::string kind : {"Weak", "Soft", "Final", "Phantom"}) {
    require("java/lang/ref/" + kind + "Reference", reference);
  }
  for (const JavaType& type : kJavaTypes) {
    if (type.array_class != nullptr) require(type.array_class, object_);
  }

  std::vector<bool> padded(classes_.size());
  for (size_t index = 0; index < classes_.size(); ++index) {
    std::optional<size_t>& parent = classes_[index].parent;
    if (index != object_ && (!parent || classes_[*parent].primitive)) parent = object_;
  }
  for (size_t index = 0; index < classes_.size(); ++index) pad(index, padded);
}

size_t JavaClasses::of_type(const std::string& type) { return require(java_name(type), object_); }

size_t JavaClasses::require(const std::string& name, std::optional<size_t> parent,
                            std::vector<JavaField> fields) {
  const auto [entry, is_new] = by_name_.try_emplace(name, classes_.size());
  if (is_new) classes_.push_back({name, parent, kJavaHeaderBytes, std::move(fields), 0, {}});
  return entry->second;
}

// Eclipse MAT ignores the declared size and adds up the fields.
void JavaClasses::pad(size_t index, std::vector<bool>& padded) {
  if (padded[index]) return;
  padded[index] = true;
  JavaClass& one = classes_[index];
  if (one.parent) {
    pad(*one.parent, padded);
    one.field_bytes = classes_[*one.parent].field_bytes;
  }
  for (const JavaField& field : one.fields) one.field_bytes += java_type(field.type).bytes;
  constexpr size_t kMaxPaddingFields = 64;
  for (size_t count = 0; count < kMaxPaddingFields && one.fields.size() < kMaxJavaFields &&
                         aligned_size(kJavaHeaderBytes + one.field_bytes) < one.instance_bytes;
       ++count) {
    one.fields.push_back(
        {"$padding" + std::to_string(count), FieldType::kInt64, JavaField::kPadding});
    one.field_bytes += 8;
  }
}

}  // namespace heapbuddy
