// What nearly every file includes. ./dev compiles this once, which saves a third of each build.
// Files must still include what they use: `make` and `./dev distcheck` build without it.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>
