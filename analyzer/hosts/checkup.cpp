#include "analyzer/hosts/checkup.h"

#include <fmt/format.h>
#include <glib.h>

#include <array>
#include <optional>
#include <utility>

#include "analyzer/attach/examination.h"
#include "analyzer/attach/target_identity.h"
#include "analyzer/cli/module_search.h"
#include "analyzer/hosts/command_output.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/process/launcher_protocol.h"

namespace heapbuddy {
namespace {

constexpr auto kMainFeatures =
    std::to_array<std::pair<Feature, const char*>>({{Feature::kLines, "line numbers"},
                                                    {Feature::kDumps, "heap dumps"},
                                                    {Feature::kHandles, "GC handles"},
                                                    {Feature::kFinalizers, "finalizers"},
                                                    {Feature::kAssemblies, "assemblies"}});

void good(Page& page, const std::string& text) { page.unfitted_line("ok       " + text); }
void limit(Page& page, const std::string& text) { page.unfitted_line("limit    " + text); }

bool bad(Page& page, const std::string& problem, const std::string& fix) {
  page.unfitted_line("PROBLEM  " + problem);
  page.unfitted_line("fix      " + fix);
  return false;
}

std::optional<std::string> check_module(Page& page) {
  std::optional<std::string> folder = find_module_folder();
  if (folder) {
    good(page, "the module is in " + *folder);
  } else {
    bad(page, fmt::format("cannot find {}", kModuleFile), "install heap-buddy again");
  }
  return folder;
}

// The module prints its keys and exits before Mono looks for the program.
std::string try_loading(const std::string& mono, const Variables& settings) {
  return output_of({mono.c_str(), "--profile=heap-buddy:help", "/dev/null"}, settings).value_or("");
}

bool has_loaded(const std::string& output) {
  return output.find("--profile=heap-buddy") != std::string::npos;
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

std::string for_shell(const std::string& word) {
  char* const quoted = g_shell_quote(word.c_str());
  std::string text = quoted;
  g_free(quoted);
  return text;
}

// Mono 6.8's Boehm exports a variable in the place of the getter.
bool can_follow_incremental_mode(const Binary& runtime) {
  return runtime.offers("GC_set_on_collection_event") && runtime.offers("GC_gc_no") &&
         runtime.offers("GC_is_full_gc") &&
         (runtime.offers("GC_get_on_collection_event") || runtime.offers("GC_notify_event"));
}

bool check_functions(Page& page, const Binary& runtime) {
  const RuntimeSupport support = runtime.support();
  if (support.missing != nullptr) {
    return bad(page, describe_missing(support.missing) + "; nothing can be recorded",
               "give the program a build of Mono that exports it");
  }
  std::string working = "allocations, deaths, backtraces, native memory";
  for (const auto& [feature, name] : kMainFeatures) {
    if (support.why_without(feature) == nullptr) working += std::string(", ") + name;
  }
  good(page, "it has the functions for " + working);
  for (const LostFeature& lost : support.lost) limit(page, lost.notice);
  if (runtime.uses_boehm() && !can_follow_incremental_mode(runtime)) {
    limit(page,
          "this Mono hides Boehm's own events, so recording stops if it collects incrementally");
  }
  return true;
}

}  // namespace

bool check_mono(Page& page, const std::string& mono) {
  if (const std::optional<LoadObstacle> obstacle = glance_at_host(mono).obstacle()) {
    return bad(page, obstacle->cause, obstacle->remedy);
  }
  const std::optional<std::string> version = output_of({mono.c_str(), "--version"});
  if (!version || !version->starts_with("Mono")) {
    return bad(
        page, "cannot run " + mono + " as Mono",
        "install it (Debian: apt-get install mono-runtime), or name it: heap-buddy doctor PATH");
  }
  good(page, version->substr(0, version->find_first_of("(\n")));

  const std::optional<std::string> folder = check_module(page);
  if (!folder) return false;

  const std::string log = try_loading(mono, {{"LD_LIBRARY_PATH", library_path_with(*folder)},
                                             {"MONO_LOG_LEVEL", "debug"},
                                             {"MONO_LOG_MASK", "profiler"}});
  if (!has_loaded(log)) {
    const size_t cause = log.rfind(*folder);
    return bad(page,
               "this Mono cannot load it: " +
                   first_line(cause == std::string::npos ? log : log.substr(cause)),
               log.find("GLIBC_") != std::string::npos
                   ? kPortableRemedy
                   : "use Mono 6 for this processor, and build heap-buddy on this machine");
  }
  good(page, "'heap-buddy run' works");

  if (!has_loaded(try_loading(mono, {}))) {
    return bad(page, "'mono --profile=heap-buddy' does not find the module, and will not say so",
               "export LD_LIBRARY_PATH=" + for_shell(library_path_with(*folder)));
  }
  good(page, "'mono --profile=heap-buddy' works");
  return true;
}

bool check_process(Page& page, pid_t pid) {
  const TargetProcess target(pid);
  const std::optional<std::string> folder = check_module(page);
  if (!folder) return false;
  try {
    const TargetIdentity identity = identity_of(target);
    examine_for_attach(target, *folder + "/" + kModuleFile, false);
    user_name_of(target, identity);
  } catch (const Error& error) {
    page.unfitted_line(std::string("PROBLEM  ") + error.what());
    return false;
  }
  good(page, fmt::format("process {0} can load it; for a dump: heap-buddy attach {0}", pid));
  return true;
}

bool check_host(Page& page, const std::string& name, const Host& host) {
  if (!host.runtime && !host.is_il2cpp) {
    return bad(page, "found no Mono in " + name + ", in what it links, or in its folder",
               "name the library that it loads: heap-buddy doctor PATH/libmono.so");
  }
  if (const std::optional<LoadObstacle> obstacle = host.obstacle()) {
    return bad(page, obstacle->cause, obstacle->remedy);
  }
  const Binary& runtime = *host.runtime;
  good(page, fmt::format("Mono is in {}, with {}", runtime.path(),
                         runtime.uses_boehm() ? "Boehm" : "SGen"));
  if (!check_module(page) || !check_functions(page, runtime)) return false;

  const bool is_program =
      host.program &&
      host.program->path().find(".so", host.program->path().rfind('/')) == std::string::npos;
  // The terminator rules out the names of Mono's MONO_PROFILER_ constants.
  const bool needs_option = !runtime.mentions(std::string(kProfileVariable) + '\0') &&
                            !(is_program && glance_at_host(name).is_preloaded_by_default());
  good(page, fmt::format("to record: heap-buddy run {}-- {}", needs_option ? "--preload=on " : "",
                         is_program ? for_shell(name) : "PROGRAM"));
  return true;
}

}  // namespace heapbuddy
