#pragma once

#include <string>

// The types and methods that mcs and Roslyn make for lambdas, closures, iterators and async
// methods.
namespace heapbuddy {

// "Shop:Pay" for "Shop:Pay (int)".
std::string without_arguments(const std::string& method);

// A type's or method's name without the compiler's serial numbers, which change when unrelated code
// does: "Shop:<Pay>m__ ()" for "Shop:<Pay>m__1A ()".
std::string without_ordinals(const std::string& name);

// The method whose source holds this one's: "Shop:Pay" for "Shop/<Pay>d__3:MoveNext ()". Empty for
// a method that the programmer declared.
std::string declaring_method(const std::string& method);

bool is_generated_type(const std::string& type);

// A method as its author would name it: "Shop.Pay (int)", "lambda in Shop.Pay", "Shop.Pay (async)".
// Roslyn names iterators and async methods alike, so the caller says which it is.
std::string readable_method(const std::string& method, bool is_async = false);

// A type, or a path of types and fields, with "Shop.Pay (closure)" for "Shop.<Pay>c__AnonStorey0".
std::string readable_type(const std::string& text);

// The short_name() of a type as the source has it. A compiler's type keeps the class that it is
// nested in. A description, such as "malloc by libz.so.1", stays whole.
std::string brief_type(const std::string& type);

// A readable_method() without namespaces and arguments: "Repo.Load<Order>".
std::string brief_method(const std::string& method, bool is_async = false);

}  // namespace heapbuddy
