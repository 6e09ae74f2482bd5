#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// What is known about the framework's types, as data.
namespace heapbuddy {

constexpr std::string_view kTimerType = "System.Threading.Timer";
constexpr std::string_view kLeaseType = "System.Runtime.Remoting.Lifetime.Lease";
// The static that holds each remoted object until its lease ends, as a holder's path names it.
constexpr std::string_view kRemotingTable = "RemotingServices.uri_hash";

bool is_plumbing_type(std::string_view name);

// A dump of version 1 has no assemblies. A namespace is then the best guess at one.
bool is_framework_type(std::string_view name, std::string_view assembly);

// Test runners, web hosts and common packages, whose bookkeeping a user cannot mend.
bool is_well_known_library(std::string_view assembly);

// An integer field that tells something about its object.
struct StateField {
  enum class Meaning : uint8_t {
    kItems,
    kFreeItems,  // which kItems includes
    kDisposed,
    kDueMonotonic,  // these three are in ticks of 100 ns
    kDueUtc,
    kDueLocal,
    kPeriod,  // above zero, the object is due again and again
  };

  std::string_view type;  // without type arguments; empty for any type
  std::string_view field;
  Meaning meaning;
};

std::span<const StateField> state_fields();

// The framework looks for what has expired only now and then, so an object is overdue this late.
constexpr int64_t kOverdueAfterMs = 60'000;

}  // namespace heapbuddy
