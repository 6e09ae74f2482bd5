#include "libheapbuddy/report/value.h"

#include <stdexcept>

namespace heapbuddy {
namespace {

template <class T>
const T& expect(const Value& value, const char* kind) {
  const T* content = value.get_if<T>();
  if (content == nullptr) throw std::logic_error(std::string("the value is not ") + kind);
  return *content;
}

}  // namespace

Value::Value() = default;
Value::Value(bool truth) : content_(truth) {}
Value::Value(double number) : content_(number) {}
Value::Value(int64_t number) : content_(number) {
  if (number >= 0) content_ = static_cast<uint64_t>(number);
}
Value::Value(uint64_t number) : content_(number) {}
Value::Value(std::string text) : content_(std::move(text)) {}
Value::Value(std::string_view text) : content_(std::string(text)) {}
Value::Value(const char* text) : content_(std::string(text)) {}
Value::Value(List list) : content_(std::move(list)) {}
Value::Value(Object object) : content_(std::move(object)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value Value::lazy_list(size_t size, std::function<Value(size_t)> item) {
  Value value;
  value.content_ = LazyList{size, std::make_shared<const decltype(item)>(std::move(item))};
  return value;
}

bool Value::truth() const { return expect<bool>(*this, "true or false"); }
uint64_t Value::count() const { return expect<uint64_t>(*this, "a count"); }
const std::string& Value::text() const { return expect<std::string>(*this, "text"); }
const Value::List& Value::list() const { return expect<List>(*this, "a list"); }
const Value::LazyList& Value::lazy_list() const { return expect<LazyList>(*this, "a lazy list"); }
const Value::Object& Value::object() const { return expect<Object>(*this, "an object"); }

int64_t Value::integer() const {
  const auto* negative = get_if<int64_t>();
  return negative != nullptr ? *negative : static_cast<int64_t>(count());
}

double Value::number() const {
  if (const auto* real = get_if<double>()) return *real;
  if (const auto* negative = get_if<int64_t>()) return static_cast<double>(*negative);
  return static_cast<double>(count());
}

const Value* Value::find(std::string_view key) const {
  if (const auto* members = get_if<Object>()) {
    for (const Member& member : *members) {
      if (member.key == key) return &member.value;
    }
  }
  return nullptr;
}

const Value& Value::operator[](std::string_view key) const {
  static const Value null;
  const Value* member = find(key);
  return member != nullptr ? *member : null;
}

void append(Value::Object& object, Value::Object more) {
  for (Value::Member& member : more) object.push_back(std::move(member));
}

}  // namespace heapbuddy
