#include "libheapbuddy/analysis/run/test_stacks.h"

#include <algorithm>
#include <map>
#include <utility>

#include "libheapbuddy/base/glob.h"
#include "libheapbuddy/base/test_runners.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

constexpr uint32_t kNone = TestStacks::kNone;
constexpr uint32_t kSeveral = kNone - 1;

struct MethodFacts {
  const TestRunner* invoker_of = nullptr;
  bool is_runner = false;
  bool is_reflection = false;
  bool is_own = false;
  bool is_generated = false;
  // The rest is for the program's own. A lambda or an async method has the source that declares it.
  uint32_t source = kNone;
};

// The program's methods as its source has them.
struct Source {
  std::string name;
  std::string assembly;
  uint32_t as_test = kNone;  // these two index TestStacks::methods
  uint32_t seen_beneath = kNone;
};

// "Shop:Pay" for "Shop`1<int>:Pay<T_REF>", as Mono has code for some arguments and shares other.
std::string without_type_arguments(const std::string& method) {
  std::string plain;
  int depth = 0;
  bool is_arity = false;
  for (const char letter : method) {
    is_arity = letter == '`' || (is_arity && letter >= '0' && letter <= '9');
    depth += letter == '<' ? 1 : 0;
    if (depth == 0 && !is_arity) plain += letter;
    depth -= letter == '>' ? 1 : 0;
  }
  return plain;
}

std::vector<MethodFacts> study_methods(const Symbols& symbols, std::vector<Source>& sources) {
  std::vector<MethodFacts> all(symbols.method_count());
  std::map<std::pair<std::string, std::string>, uint32_t> numbers;
  for (MethodId id = 0; id < all.size(); ++id) {
    const auto& [name, assembly] = symbols.method(id);
    MethodFacts& facts = all[id];
    facts.is_runner = is_test_runner_assembly(assembly);
    facts.is_reflection = name.starts_with("System.Reflection.");
    facts.is_own = !name.starts_with('(') && is_tested_code(name, assembly);
    for (const TestRunner& runner : kTestRunners) {
      if (assembly.starts_with(runner.assemblies) &&
          matches_glob(runner.invoker, without_arguments(name))) {
        facts.invoker_of = &runner;
      }
    }
    if (!facts.is_own) continue;
    std::string source = declaring_method(name);
    facts.is_generated = !source.empty();
    if (source.empty()) source = without_arguments(name);
    source = without_type_arguments(source);
    facts.source = numbers.try_emplace({source, assembly}, sources.size()).first->second;
    if (facts.source == sources.size()) sources.push_back({source, assembly});
  }
  return all;
}

std::string runners_name(std::string name) {
  std::ranges::replace(name, ':', '.');
  std::ranges::replace(name, '/', '+');
  return name;
}

}  // namespace

bool is_tested_code(const std::string& name, const std::string& assembly, const OwnCode& own_code) {
  return !assembly.empty() && !is_test_runner_assembly(assembly) && own_code.includes(assembly) &&
         !name.starts_with("Microsoft.Xml.Serialization.GeneratedAssembly.");
}

// A caller's id is always the lower, so each pass goes from the outermost frames inward.
TestStacks::TestStacks(const Symbols& symbols) : owners(symbols.stack_count()) {
  std::vector<Source> sources;
  const std::vector<MethodFacts> facts = study_methods(symbols, sources);
  const auto facts_of = [&](StackId stack) -> const MethodFacts& {
    return facts[symbols.frame(symbols.stack(stack).frame).method];
  };

  struct Outside {
    const TestRunner* invoker = nullptr;
    bool has_runner = false;
    bool has_own = false;  // since the latest frame of a runner
  };
  std::vector<Outside> outside(owners.size());
  for (StackId stack = kFirstStack; stack < owners.size(); ++stack) {
    const StackId caller = symbols.stack(stack).caller;
    const MethodFacts& method = facts_of(stack);
    Outside& state = outside[stack] = outside[caller];
    Owner& owner = owners[stack] = owners[caller];
    const bool is_called_by_runner = state.has_runner && !state.has_own && method.is_own &&
                                     !method.is_generated && facts_of(caller).is_reflection;
    if (owner.method == kNone && is_called_by_runner) {
      Source& source = sources[method.source];
      if (source.as_test == kNone) {
        source.as_test = methods.size();
        methods.push_back({runners_name(source.name), source.assembly});
      }
      owner = {source.as_test, true};
      if (state.invoker != nullptr && !source.name.ends_with(":.cctor")) {
        methods[source.as_test].is_test = true;
        runners.insert(state.invoker->name);
      }
    }
    if (method.invoker_of != nullptr) state.invoker = method.invoker_of;
    state.has_runner |= method.is_runner;
    state.has_own = method.is_own || (state.has_own && !method.is_runner);
    if (method.is_own && !method.is_generated && symbols.root_of(stack) == kEmptyStack) {
      uint32_t& seen = sources[method.source].seen_beneath;
      seen = owner.method != kNone && (seen == kNone || seen == owner.method) ? owner.method
                                                                              : kSeveral;
    }
  }

  // Any other stack belongs to the test that declares one of its methods, or that alone was seen to
  // call the method which declares its outermost lambda.
  for (StackId stack = kFirstStack; stack < owners.size(); ++stack) {
    if (owners[stack].is_beneath_runner) continue;
    const StackId caller = symbols.stack(stack).caller;
    const MethodFacts& method = facts_of(stack);
    uint32_t& owner = owners[stack].method = owners[caller].method;
    if (!method.is_own) continue;
    const Source& source = sources[method.source];
    if (source.as_test != kNone) {
      owner = source.as_test;
    } else if (method.is_generated && !outside[caller].has_own && owner == kNone &&
               symbols.root_of(stack) == kEmptyStack && source.seen_beneath != kSeveral) {
      owner = source.seen_beneath;
    }
  }
}

}  // namespace heapbuddy
