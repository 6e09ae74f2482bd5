#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace heapbuddy {

// What JSON can hold, with exact integers. Null stands for "not available".
class Value {
 public:
  struct Member;
  using List = std::vector<Value>;
  using Object = std::vector<Member>;  // in the order of output

  // A list whose items are made when they are written, for one too long to hold.
  struct LazyList {
    size_t size;
    std::shared_ptr<const std::function<Value(size_t index)>> item;

    Value operator[](size_t index) const { return (*item)(index); }
  };
  static Value lazy_list(size_t size, std::function<Value(size_t index)> item);

  Value();
  Value(bool truth);
  Value(double number);
  Value(int64_t number);
  Value(uint64_t number);
  template <std::integral T>
  Value(T number) : Value(std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>(number)) {}
  Value(std::string text);
  Value(std::string_view text);
  Value(const char* text);
  Value(List list);
  Value(Object object);
  template <class T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}

  // Defined out of line: inline, they double the time to compile each report.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  // T is bool, int64_t (negative numbers only), uint64_t, double, std::string, List, LazyList or
  // Object.
  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&content_);
  }
  bool is_null() const { return content_.index() == 0; }

  // Each throws std::logic_error if the value is of another kind.
  bool truth() const;
  uint64_t count() const;
  int64_t integer() const;
  double number() const;  // of any numeric kind
  const std::string& text() const;
  const List& list() const;
  const LazyList& lazy_list() const;
  const Object& object() const;

  // A null pointer, or a null value, if this is no object or has no such member.
  const Value* find(std::string_view key) const;
  const Value& operator[](std::string_view key) const;

 private:
  std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string, List, LazyList, Object>
      content_;
};

struct Value::Member {
  std::string key;
  Value value;
};

inline Value unless_empty(const std::string& text) { return text.empty() ? Value() : Value(text); }

// For the heap's size and the RSS, where 0 means not told yet. Boehm collects once before it tells
// its size, and a classic log tells only changes.
inline Value unless_zero(uint64_t bytes) { return bytes == 0 ? Value() : Value(bytes); }

void append(Value::Object& object, Value::Object more);

}  // namespace heapbuddy
