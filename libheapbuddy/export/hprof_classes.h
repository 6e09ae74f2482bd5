#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/model/heap_graph.h"

// Mono's classes as the Java classes that readers of HPROF expect.
namespace heapbuddy {

struct JavaType {
  uint8_t code;
  uint8_t bytes;
  const char* array_class;
};

const JavaType& java_type(FieldType type);

struct JavaField {
  static constexpr uint32_t kPadding = UINT32_MAX;

  std::string name;
  FieldType type;
  uint32_t offset;  // in the Mono object, or kPadding
};

struct JavaClass {
  std::string name;
  std::optional<size_t> parent;
  uint32_t instance_bytes = 16;
  std::vector<JavaField> fields;
  uint64_t field_bytes = 0;  // its ancestors' included
  // Set for an array that is written as Java's array of this type, and so has no class of its own.
  std::optional<FieldType> primitive;
};

// The first are the dump's, under their ClassIds; the rest are added for the readers' sake.
class JavaClasses {
 public:
  explicit JavaClasses(const HeapGraph& graph);

  const std::vector<JavaClass>& all() const { return classes_; }

  // The class of a .NET type's name, added without fields if the dump has none.
  size_t of_type(const std::string& type);

 private:
  size_t require(const std::string& name, std::optional<size_t> parent,
                 std::vector<JavaField> fields = {});
  void pad(size_t index, std::vector<bool>& padded);

  std::vector<JavaClass> classes_;
  std::map<std::string, size_t> by_name_;
  size_t object_ = 0;
};

}  // namespace heapbuddy
