#pragma once

#include <string>

// The types and methods that mcs and Roslyn make for lambdas, closures, iterators and async
// methods.
namespace heapbuddy {

// A type's or method's name without the compiler's serial numbers, which change when unrelated code
// does: "Shop:<Pay>m__ ()" for "Shop:<Pay>m__1A ()".
std::string without_ordinals(const std::string& name);

// The method whose source holds this one's: "Shop:Pay" for "Shop/<Pay>d__3:MoveNext ()". Empty for
// a method that the programmer declared.
std::string declaring_method(const std::string& method);

}  // namespace heapbuddy
