#pragma once

#include <string>

// What `make` installs, generated from the commands' declarations.
namespace heapbuddy {

std::string man_page();
std::string bash_completion();

}  // namespace heapbuddy
