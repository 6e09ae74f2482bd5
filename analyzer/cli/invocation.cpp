#include "analyzer/cli/invocation.h"

#include <fmt/core.h>
#include <glib.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

constexpr Option kHelpOption = {"help", nullptr, "", 'h'};

// Where GLib puts one option's values.
struct Received {
  gboolean is_set = FALSE;
  char** texts = nullptr;

  ~Received() { g_strfreev(texts); }
};

size_t edit_distance(std::string_view one, std::string_view other) {
  std::vector<size_t> costs(other.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : one) {
    size_t diagonal = costs[0]++;
    for (size_t i = 1; i < costs.size(); ++i) {
      const size_t replaced = diagonal + (letter == other[i - 1] ? 0 : 1);
      diagonal = std::exchange(costs[i], std::min({replaced, costs[i] + 1, costs[i - 1] + 1}));
    }
  }
  return costs.back();
}

std::string advice_for(const std::string& word) {
  const auto distance = [&](const Command& command) { return edit_distance(word, command.name); };
  const Command& nearest = *std::min_element(
      all_commands().begin(), all_commands().end(),
      [&](const Command& one, const Command& other) { return distance(one) < distance(other); });
  return distance(nearest) <= 2 ? fmt::format("did you mean '{}'?", nearest.name)
                                : "see 'heap-buddy --help'";
}

bool is_option(const std::string& argument) { return argument.starts_with('-'); }
bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }
const Command* command_named(const std::string& word) { return find_command(ascii_lower(word)); }

// The index of the argument that names the command, if one does.
std::optional<size_t> locate_command(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return std::nullopt;
  const std::string& first = arguments[0];
  if (is_option(first)) {
    const auto found = std::find_if(arguments.begin(), arguments.end(), command_named);
    return found == arguments.end() ? std::nullopt : std::optional(found - arguments.begin());
  }
  const bool second_is_command = arguments.size() > 1 && command_named(arguments[1]) != nullptr;
  if (command_named(first) != nullptr && !(second_is_command && exists(first))) return 0;
  if (second_is_command) return 1;
  if (!exists(first) && first.find_first_of("./") == std::string::npos) {
    throw Error(fmt::format("'{}' is neither a command nor a file; {}", first, advice_for(first)));
  }
  if (arguments.size() > 1 && !is_option(arguments[1])) {
    throw Error(fmt::format("'{}' is not a command; {}", arguments[1], advice_for(arguments[1])));
  }
  return std::nullopt;
}

}  // namespace

Invocation::Invocation(const Command& command, const std::vector<std::string>& arguments)
    : command_(&command) {
  const Options options = command.options + Options{kHelpOption};
  std::vector<Received> received(options.size());
  std::vector<GOptionEntry> entries(options.size() + 1);
  for (size_t i = 0; i < options.size(); ++i) {
    const bool is_switch = options[i].value == nullptr;
    entries[i].long_name = options[i].name;
    entries[i].short_name = options[i].letter;
    // Values are declared as file names, so GLib passes on the bytes that were typed, whatever the
    // locale.
    entries[i].arg = is_switch ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY;
    entries[i].arg_data = is_switch ? static_cast<void*>(&received[i].is_set) : &received[i].texts;
  }
  const std::unique_ptr<GOptionContext, void (*)(GOptionContext*)> context(
      g_option_context_new(nullptr), g_option_context_free);
  g_option_context_set_help_enabled(context.get(), FALSE);
  g_option_context_set_strict_posix(context.get(), command.runs_a_program);
  g_option_context_add_main_entries(context.get(), entries.data(), nullptr);

  std::vector<char*> words{const_cast<char*>(command.name)};
  for (const std::string& argument : arguments) {
    // GLib would take the next word for an optional value, so those are read here.
    const auto with_value = std::ranges::find_if(options, [&](const Option& option) {
      return option.optional_value != nullptr &&
             argument.starts_with(fmt::format("--{}=", option.name));
    });
    if (with_value != options.end() && std::ranges::count(words, std::string_view("--")) == 0) {
      given_.emplace_back(with_value->name, argument.substr(argument.find('=') + 1));
    } else {
      words.push_back(const_cast<char*>(argument.c_str()));
    }
  }
  int word_count = static_cast<int>(words.size());
  words.push_back(nullptr);
  char** rest = words.data();
  GError* failure = nullptr;
  if (!g_option_context_parse(context.get(), &word_count, &rest, &failure)) {
    const std::string cause = failure->message;
    g_error_free(failure);
    throw Error(fmt::format("{}; see 'heap-buddy {} --help'", cause, command.name));
  }

  for (size_t i = 0; i < options.size(); ++i) {
    if (received[i].is_set) given_.emplace_back(options[i].name, "");
    for (char** text = received[i].texts; text != nullptr && *text != nullptr; ++text) {
      given_.emplace_back(options[i].name, *text);
    }
  }
  operands_.assign(rest + 1, rest + word_count);
  // GLib leaves the separator in when something after it looks like an option.
  const auto searched =
      command.runs_a_program && !operands_.empty() ? operands_.begin() + 1 : operands_.end();
  if (const auto separator = std::find(operands_.begin(), searched, "--"); separator != searched) {
    operands_.erase(separator);
  }
  if (operands_.size() > command.max_operands) {
    throw Error(fmt::format("unexpected argument '{}'; see 'heap-buddy {} --help'",
                            operands_[command.max_operands], command.name));
  }
}

std::vector<std::string> Invocation::values(std::string_view option) const {
  std::vector<std::string> found;
  for (const auto& [name, text] : given_) {
    if (name == option) found.push_back(text);
  }
  return found;
}

std::optional<std::string> Invocation::value(std::string_view option) const {
  const std::vector<std::string> all = values(option);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

std::optional<uint64_t> Invocation::count(std::string_view option, uint64_t min,
                                          uint64_t max) const {
  return parsed(option, [&](std::string_view what, std::string_view text) {
    return parse_count(what, text, min, max);
  });
}

void Invocation::refuse_together(std::string_view option, std::string_view other) const {
  if (has(option) && has(other)) {
    throw Error(fmt::format("--{} and --{} do not go together", option, other));
  }
}

Invocation parse_command_line(std::vector<std::string> arguments) {
  const std::optional<size_t> index = locate_command(arguments);
  if (!index) return {*find_command("summary"), arguments};
  const Command& command = *command_named(arguments[*index]);
  arguments.erase(arguments.begin() + static_cast<ptrdiff_t>(*index));
  return {command, arguments};
}

}  // namespace heapbuddy
