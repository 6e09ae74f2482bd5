#pragma once

#include <string>

#include "libheapbuddy/report/value.h"
#include "tests/support/files.h"
#include "tests/support/process.h"

// The product as a user runs it. What goes wrong unexpectedly throws, which fails the test.
namespace heapbuddy::test {

std::string analyzer_path();

// tests/programs/NAME.cs, compiled with symbols.
std::string program(const std::string& name);

// The number of the line of tests/programs/NAME.cs that holds `marker`.
uint64_t line_of(const std::string& name, const std::string& marker);

// What lets Mono find the module that was just built.
Words module_environment();

// `mono --profile=heap-buddy:OPTIONS`, then `arguments`.
Words profiled(const std::string& options, const Words& arguments,
               const std::string& mono = "mono");

// Profiles a program, which must exit with status 0. `options` starts with the log's path.
Outcome record(const std::string& options, const Words& arguments, const Words& environment = {});

Outcome heap_buddy(const Words& arguments, const Words& environment = {});

// The output of a command that must succeed; the second adds --json.
std::string text_report(const Words& arguments, const Words& environment = {});
Value json_report(const Words& arguments);

// By a parser that is not ours.
Value parse_json(const std::string& text);

// The one row whose `key` is `text`.
Value row_where(const Value& report, const std::string& key, const std::string& text);

// As `rows`: the causes that `leaks` finds in out.log or, if it is sure of none, the unproven ones.
// A busy machine can make a second's growth uneven, so verdicts are tested on recorded logs.
Value growing_causes();

// Objects of that type in out.log; 0 if it has none.
uint64_t allocated(const std::string& type, const std::string& log = "out.log");
uint64_t live(const std::string& type);

// Runs a command under `ulimit LIMIT`.
Words limited(const std::string& limit, const Words& command);

}  // namespace heapbuddy::test
