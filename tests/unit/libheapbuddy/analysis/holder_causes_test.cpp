// From censuses to a verdict, on made-up heaps.

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/diagnose.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/format/age_bands.h"
#include "libheapbuddy/format/encoding.h"

namespace heapbuddy {
namespace {

using Texts = std::vector<std::string>;

constexpr uint64_t kCensuses = 30;
constexpr uint64_t kWorkPerCensus = 10 << 20;

// One census. Types of the System namespace are the framework's.
class MadeUpHeap {
 public:
  uint32_t in_static(const std::string& owner, const std::string& field, const std::string& type,
                     uint64_t objects = 1) {
    const uint32_t node = add(std::nullopt, field, type, objects, 64);
    nodes_[node].static_owner = type_of(owner);
    return node;
  }

  uint32_t on_stack(const std::string& type) {
    const uint32_t node = add(std::nullopt, "", type, 1, 64);
    nodes_[node].root_kind = RootKind::kStack;
    return node;
  }

  uint32_t add(std::optional<uint32_t> parent, const std::string& field, const std::string& type,
               uint64_t objects, uint64_t bytes_each) {
    CensusNode& node = nodes_.emplace_back();
    node.parent = parent;
    node.root_kind = parent ? nodes_[*parent].root_kind : RootKind::kStatic;
    node.field = texts_.emplace_back(field);
    node.type = type_of(type);
    node.own = {objects, objects * bytes_each};
    return nodes_.size() - 1;
  }

  // Gives the lists of a node their members, and returns those.
  uint32_t fill(uint32_t lists, const std::string& type, uint64_t members,
                uint64_t bytes_each = 1000) {
    states(lists).items = members;
    const uint64_t count = nodes_[lists].own.objects;
    return add(add(lists, "_items", type + "[]", count, 32 + 8 * members / count), "", type,
               members, bytes_each);
  }

  uint32_t static_list(const std::string& owner, const std::string& field, const std::string& type,
                       uint64_t members, uint64_t bytes_each = 1000) {
    return fill(in_static(owner, field, list_of(type)), type, members, bytes_each);
  }

  static std::string list_of(const std::string& type) {
    return "System.Collections.Generic.List<" + type + ">";
  }

  MemberStates& states(uint32_t node) { return nodes_[node].states; }
  void link(uint32_t from, const std::string& field, uint32_t to, bool is_first = false) {
    const uint64_t count = nodes_[to].own.objects;
    links_.push_back({from, texts_.emplace_back(field), to, count, is_first ? count - 1 : 0});
  }

  // Call it in the order of the nodes.
  void add_birth(uint32_t node, uint8_t age_band) {
    const Amount& own = nodes_[node].own;
    origins_.push_back({node, {}, age_band, {1, own.bytes / own.objects}});
  }

  PackedCensus pack(uint64_t step) const {
    CensusHead head;
    head.collection = step;
    head.time_us = step * 1'000'000;
    head.allocated_bytes = step * kWorkPerCensus;
    head.types = types_.size();
    head.nodes = nodes_.size();
    head.origins = origins_.size();
    head.links = links_.size();
    ByteBuffer entries;
    Encoder encoder(entries);
    for (const CensusType& type : types_) CensusType::fields(type, encoder);
    for (const CensusNode& node : nodes_) {
      CensusNode::fields(node, encoder);
      head.reachable += node.own;
    }
    for (const CensusOrigin& origin : origins_) CensusOrigin::fields(origin, encoder);
    for (const CensusLink& link : links_) CensusLink::fields(link, encoder);
    return {head, entries.view()};
  }

 private:
  uint32_t type_of(const std::string& name) {
    const auto known = std::ranges::find(types_, name, &CensusType::name);
    if (known != types_.end()) return known - types_.begin();
    const bool is_plumbing = name.ends_with("[]") || name.starts_with("System.Collections.") ||
                             name.starts_with("System.Threading.");
    types_.push_back(
        {texts_.emplace_back(name), name.starts_with("System.") ? "System" : "App", is_plumbing});
    return types_.size() - 1;
  }

  std::deque<std::string> texts_;
  std::vector<CensusType> types_;
  std::vector<CensusNode> nodes_;
  std::vector<CensusOrigin> origins_;
  std::vector<CensusLink> links_;
};

using Script = std::function<void(MadeUpHeap& heap, uint64_t step)>;

// A killed run with a census each second, or after each such number of them.
Diagnosis diagnose_run(const Script& script, const DiagnosisOptions& options = {},
                       uint64_t interval = 1) {
  Profile profile;
  profile.format.has_contexts = true;
  for (uint64_t step = 1; step <= kCensuses; ++step) {
    MadeUpHeap heap;
    script(heap, step);
    if (step % interval == 0) profile.censuses.push_back(heap.pack(step));
    profile.time_us = step * 1'000'000;
    profile.usage.allocated_bytes = step * kWorkPerCensus;
    profile.usage.allocated_objects = step * 100'000;
    Progress& progress = profile.progress.emplace_back();
    progress.time_us = profile.time_us;
    progress.usage = profile.usage;
  }
  return diagnose(profile, LiveHistory(), options);
}

Texts holders_of(const std::vector<Cause>& causes) {
  Texts holders;
  for (const Cause& cause : causes) {
    holders.insert(holders.end(), cause.holders.begin(), cause.holders.end());
  }
  return holders;
}

void leak_orders(MadeUpHeap& heap, uint64_t step) {
  const uint32_t server = heap.in_static("Program", "server", "Server");
  heap.fill(heap.add(server, "orders", MadeUpHeap::list_of("Order"), 1, 40), "Order", 100 * step);
  heap.static_list("Catalog", "products", "Product", 5000);
}

TEST(HolderCauses, AGrowingListIsNamedAndAFullOneIsNot) {
  const Diagnosis diagnosis = diagnose_run(leak_orders);
  EXPECT_EQ(diagnosis.verdict, LeakVerdict::kLeak);
  ASSERT_EQ(holders_of(diagnosis.causes), Texts{"Program.server -> Server.orders[*]"});
  const Cause& cause = diagnosis.causes.front();
  EXPECT_EQ(cause.type, "Order");
  EXPECT_EQ(cause.objects, 3000);
  EXPECT_EQ(cause.growth_bytes, 3000 * 1008 + 32 + 40);
  EXPECT_EQ(cause.sizes.size(), kCensuses + 1);
  EXPECT_EQ(holders_of(diagnosis.not_leaks), Texts{"Catalog.products[*]"});
}

TEST(HolderCauses, GrowthInsideAFixedSetOfOwnersIsTheirs) {
  const Diagnosis diagnosis = diagnose_run([](MadeUpHeap& heap, uint64_t step) {
    const uint32_t links = heap.static_list("Gateway", "links", "Link", 400, 8000);
    const uint32_t queues =
        heap.add(links, "free", "System.Collections.Generic.Queue<System.Int32>", 400, 48);
    heap.states(queues).items = 10'000 * step;
    heap.add(queues, "_array", "System.Int32[]", 400, 32 + 100 * step);
  });
  ASSERT_EQ(holders_of(diagnosis.causes), Texts{"Gateway.links[*] -> Link.free[*]"});
  EXPECT_EQ(diagnosis.causes.front().objects, 400);
  EXPECT_EQ(diagnosis.causes.front().items, 300'000);
}

TEST(HolderCauses, WhatGrowsWithItsOwnersIsNoCauseOfItsOwn) {
  const Diagnosis diagnosis = diagnose_run([](MadeUpHeap& heap, uint64_t step) {
    const uint32_t sessions = heap.static_list("Sessions", "open", "Session", 50 * step, 40);
    heap.fill(heap.add(sessions, "cart", MadeUpHeap::list_of("Line"), 50 * step, 40), "Line",
              500 * step);
  });
  ASSERT_EQ(holders_of(diagnosis.causes), Texts{"Sessions.open[*]"});
  EXPECT_EQ(diagnosis.causes.front().type, "Session");
}

TEST(HolderCauses, ObjectsThatMoveBetweenHoldersAreCountedTogether) {
  const auto pool_with = [](uint64_t loaders_per_step) {
    return diagnose_run([=](MadeUpHeap& heap, uint64_t step) {
      const uint64_t idle = 1 + step * 37 % 59;
      for (const uint32_t contexts :
           {heap.static_list("Pool", "idle", "Context", idle),
            heap.fill(heap.on_stack(MadeUpHeap::list_of("Context")), "Context", 60 - idle)}) {
        const uint64_t count = contexts < 3 ? idle : 60 - idle;
        heap.fill(heap.add(contexts, "owned", MadeUpHeap::list_of("Loader"), count, 40), "Loader",
                  count * (1 + loaders_per_step * step));
      }
    });
  };
  const Diagnosis leaking = pool_with(5);
  ASSERT_EQ(leaking.causes.size(), 1);
  EXPECT_TRUE(leaking.causes.front().holders.front().ends_with("Context.owned[*]"));
  EXPECT_EQ(leaking.causes.front().objects, 60 * 151);
  EXPECT_EQ(pool_with(0).verdict, LeakVerdict::kNone);
}

TEST(HolderCauses, ACollectionIsFollowedWhenALocalVariableLeadsToItFirst) {
  const Diagnosis diagnosis = diagnose_run([](MadeUpHeap& heap, uint64_t step) {
    const uint32_t timers = heap.in_static("System.Threading.Timer.Scheduler", "instance",
                                           "System.Threading.Timer", 20);
    const uint32_t calls = heap.add(timers, "state", "Server.<Serve>c__async0", 20, 100);
    const uint32_t server = heap.add(calls, "$this", "Server", 1, 24);
    const bool is_locked = step % 4 == 3;
    heap.fill(heap.add(is_locked ? calls : server, is_locked ? "$locvar0" : "peers",
                       MadeUpHeap::list_of("Peer"), 1, 40),
              "Peer", 20 * step);
  });
  ASSERT_EQ(holders_of(diagnosis.causes), Texts{"... -> Server.peers[*]"});
  EXPECT_EQ(diagnosis.causes.front().objects, 600);
}

TEST(HolderCauses, AChainIsOneCauseWhicheverRootItIsFoundFrom) {
  const Diagnosis diagnosis = diagnose_run([](MadeUpHeap& heap, uint64_t step) {
    const uint32_t root = step % 3 == 0 ? heap.on_stack("System.Threading.ExecutionContext")
                                        : heap.in_static("System.Threading.Timer.Scheduler",
                                                         "instance", "System.Threading.Timer");
    const uint32_t spans = heap.add(root, "state", "Span", 100 * step, 200);
    heap.link(spans, "Parent", spans, true);
  });
  ASSERT_EQ(diagnosis.causes.size(), 1);
  EXPECT_TRUE(diagnosis.causes.front().holders.front().ends_with("Span.Parent (repeated)"));
  EXPECT_EQ(diagnosis.causes.front().objects, 3000);
}

TEST(HolderCauses, AnIndexOfTheSameObjectsIsASecondHolder) {
  const Diagnosis diagnosis = diagnose_run([](MadeUpHeap& heap, uint64_t step) {
    const uint32_t orders = heap.static_list("Orders", "all", "Order", 100 * step);
    heap.link(heap.static_list("Orders", "byAge", "System.Tuple", 100 * step, 64), "Item1", orders);
  });
  EXPECT_EQ(diagnosis.causes.size(), 1);
  EXPECT_EQ(holders_of(diagnosis.causes), (Texts{"Orders.all[*]", "Orders.byAge[*]"}));
}

TEST(HolderCauses, TheUsersOwnComeFirstAndALibrarysSmallGrowthIsAFootnote) {
  const Diagnosis diagnosis = diagnose_run([](MadeUpHeap& heap, uint64_t step) {
    heap.static_list("System.Tracing", "records", "System.Record", 1000 * step);
    heap.static_list("System.Config", "seen", "System.Section", step);
    heap.static_list("Rates", "listeners", "Converter", 2 * step, 200);
  });
  EXPECT_EQ(holders_of(diagnosis.causes), (Texts{"Rates.listeners[*]", "Tracing.records[*]"}));
  EXPECT_EQ(holders_of(diagnosis.minor), Texts{"Config.seen[*]"});
  EXPECT_EQ(diagnose_run([](MadeUpHeap& heap, uint64_t step) {
              heap.static_list("System.Config", "seen", "System.Section", step);
            }).verdict,
            LeakVerdict::kNone);
}

TEST(HolderCauses, ALibrarysGrowthMattersOnceItIsMuchOfASmallHeap) {
  const auto verdict_beside = [](uint64_t products) {
    return diagnose_run([=](MadeUpHeap& heap, uint64_t step) {
             heap.static_list("System.Names", "all", "System.Name", 10 * step);
             heap.static_list("Catalog", "products", "Product", products);
           })
        .verdict;
  };
  EXPECT_EQ(verdict_beside(100), LeakVerdict::kLeak);
  EXPECT_EQ(verdict_beside(5000), LeakVerdict::kNone);
}

TEST(HolderCauses, AnArrayOfFixedLengthIsNoPartOfTheGrowthAndBoundsIt) {
  const Diagnosis diagnosis = diagnose_run([](MadeUpHeap& heap, uint64_t step) {
    const uint32_t replay = heap.in_static("Game", "replay", "Replay");
    heap.add(heap.add(replay, "ring", "Frame[]", 1, 32 + 8 * 100'000), "", "Frame", 20 * step, 400);
  });
  EXPECT_EQ(diagnosis.verdict, LeakVerdict::kUnknown);
  ASSERT_EQ(diagnosis.unproven.size(), 1);
  EXPECT_EQ(diagnosis.unproven.front().array_bytes, 32 + 8 * 100'000);
  EXPECT_EQ(diagnosis.unproven.front().growth_bytes, 600 * 400);
}

TEST(HolderCauses, AFieldThatIsFilledOnFirstUseIsBoundedByItsOwners) {
  const Diagnosis diagnosis = diagnose_run([](MadeUpHeap& heap, uint64_t step) {
    heap.add(heap.static_list("Module", "methods", "Method", 5000, 100), "body", "Body", 100 * step,
             2000);
  });
  EXPECT_EQ(diagnosis.verdict, LeakVerdict::kUnknown);
  ASSERT_EQ(diagnosis.unproven.size(), 1);
  EXPECT_EQ(diagnosis.unproven.front().owners, 5000);
}

TEST(HolderCauses, ALibrarysArrayBoundsItsMembersOnlyIfItBeganLarge) {
  const auto diagnose_table = [](uint64_t slots) {
    return diagnose_run([=](MadeUpHeap& heap, uint64_t step) {
      const uint32_t cache = heap.in_static("System.Parser", "cache", "System.Cache");
      heap.add(heap.add(cache, "table", "System.Node[]", 1, 32 + 8 * slots), "", "System.Node",
               50 * step, 1000);
    });
  };
  EXPECT_EQ(diagnose_table(65'536).verdict, LeakVerdict::kUnknown);
  EXPECT_EQ(diagnose_table(2048).verdict, LeakVerdict::kLeak);
}

TEST(HolderCauses, ATableThatWasMadeInAdvanceIsNoPartOfTheGrowth) {
  for (const uint64_t first_step : {0, 5}) {
    for (const uint64_t interval : {1, 10}) {
      const Script script = [=](MadeUpHeap& heap, uint64_t step) {
        if (step <= first_step) return;
        const uint64_t orders = 20 * (step - first_step);
        const uint32_t list = heap.in_static("Orders", "all", MadeUpHeap::list_of("Order"));
        heap.states(list).items = orders;
        const uint32_t members =
            heap.add(heap.add(list, "_items", "Order[]", 1, 3 << 20), "", "Order", orders, 400);
        for (uint64_t born = 20 * first_step; born < 20 * step; ++born) {
          heap.add_birth(members, age_band_of(born, 20 * step));
        }
      };
      const Diagnosis diagnosis = diagnose_run(script, {}, interval);
      ASSERT_EQ(diagnosis.causes.size(), 1);
      EXPECT_EQ(diagnosis.causes.front().growth_bytes, 20 * (kCensuses - first_step) * 400);
    }
  }
}

TEST(HolderCauses, ALibrarysMembersAreTheUsersIfEachHasACallbackOfTheirs) {
  const auto cause_with = [](const std::string& target) {
    return diagnose_run([&](MadeUpHeap& heap, uint64_t step) {
             const uint32_t sinks =
                 heap.static_list("System.Feed", "sinks", "System.Sink", 100 * step);
             heap.add(heap.add(sinks, "next", "System.Action", 100 * step, 64), "m_target", target,
                      100 * step, 24);
           })
        .causes.at(0);
  };
  EXPECT_TRUE(cause_with("Shop.<Watch>c__AnonStorey0").is_own);
  EXPECT_FALSE(cause_with("System.Feed.<Watch>c__AnonStorey0").is_own);
  EXPECT_TRUE(cause_with("Shop.<Watch>c__AnonStorey0").has_library_holder);
}

// Each request has a lease and a page. The user's list has the pages of all, or of the first few.
Diagnosis diagnose_leased_pages(uint64_t lease_bytes, bool has_all) {
  return diagnose_run([=](MadeUpHeap& heap, uint64_t step) {
    const uint32_t pages =
        heap.static_list("Prices", "watchers", "Page", has_all ? 100 * step : 100);
    const uint32_t identities =
        heap.static_list("System.Remoting", "uris", "System.Identity", 100 * step, lease_bytes);
    const uint32_t leases =
        heap.add(identities, "lease", "System.Runtime.Remoting.Lifetime.Lease", 100 * step, 64);
    heap.states(leases) = {0, 0, 100 * step, 0, 300'000};
    heap.link(pages, "lease", leases);
  });
}

TEST(HolderCauses, ALeaseTakesNothingOutOfTheUsersHolder) {
  for (const uint64_t lease_bytes : {200, 5000}) {
    const Diagnosis diagnosis = diagnose_leased_pages(lease_bytes, true);
    ASSERT_EQ(holders_of(diagnosis.causes), Texts{"Prices.watchers[*]"});
    EXPECT_FALSE(diagnosis.causes.front().expiry);
    EXPECT_EQ(diagnose_leased_pages(lease_bytes, false).verdict, LeakVerdict::kUnknown);
  }
}

Diagnosis diagnose_leases(uint64_t overdue_share) {
  return diagnose_run([=](MadeUpHeap& heap, uint64_t step) {
    const uint32_t leases = heap.static_list("System.Leases", "all", "System.Lease", 100 * step);
    heap.states(leases) = {0, 0, 100 * step, overdue_share * step, 300'000};
  });
}

TEST(HolderCauses, WhatExpiresIsUnprovenUnlessItOverstays) {
  const Diagnosis pending = diagnose_leases(0);
  EXPECT_EQ(pending.verdict, LeakVerdict::kUnknown);
  ASSERT_EQ(pending.unproven.size(), 1);
  EXPECT_EQ(pending.unproven.front().doubt, Doubt::kExpires);
  EXPECT_NEAR(pending.unproven.front().level_bytes(), 300 * 100 * 1008, 1000);
  EXPECT_EQ(diagnose_leases(60).verdict, LeakVerdict::kLeak);
}

TEST(HolderCauses, GrowthThatIsSpreadOverManyHoldersGivesNoAllClear) {
  const Diagnosis diagnosis = diagnose_run([](MadeUpHeap& heap, uint64_t step) {
    for (uint64_t index = 0; index < 20 * step; ++index) {
      heap.add(heap.in_static("Generated", "field" + std::to_string(index), "Entry"), "text",
               "System.String", 1, 3000);
    }
  });
  EXPECT_EQ(diagnosis.obstacle, Obstacle::kGrowingPart);
}

LeakVerdict verdict_ignoring(const std::string& file) {
  DiagnosisOptions options;
  options.known.add_lines(file, "known.txt");
  return diagnose_run(leak_orders, options).verdict;
}

TEST(KnownCauses, AnIdDependsOnNamesAlone) {
  // Users keep ids in files, so this one may never change.
  EXPECT_EQ(diagnose_run(leak_orders).causes.at(0).ids, Texts{"04f0862d38cb"});
  EXPECT_EQ(id_of(CauseKind::kManaged, "Shop.<Pay>c__AnonStorey0"),
            id_of(CauseKind::kManaged, "Shop.<Pay>c__AnonStorey1A"));
}

TEST(KnownCauses, AFileReadsTheSameHoweverItWasSaved) {
  const std::string id = diagnose_run(leak_orders).causes.at(0).ids.front();
  std::string wide = "\xff\xfe";
  for (const char letter : id + "\r\n") wide += {letter, '\0'};
  std::string upper = id;
  std::ranges::transform(id, upper.begin(), [](char letter) { return std::toupper(letter); });
  for (const std::string& file :
       Texts{id, upper, wide, "\xef\xbb\xbf" + id + "\r\n",
             "\n\n# known\r  " + id + "\t# since May\n", "Program.server -> Server.orders[*]\n",
             " Program.server->Server.orders \r\n", "\"Server.orders\""}) {
    EXPECT_EQ(verdict_ignoring(file), LeakVerdict::kNone) << file;
  }
  for (const std::string& file : Texts{"", "# " + id, "Program.server", "orders", "r.orders"}) {
    EXPECT_EQ(verdict_ignoring(file), LeakVerdict::kLeak) << file;
  }
  EXPECT_THROW(verdict_ignoring(std::string("\x7f"
                                            "ELF\0",
                                            5)),
               Error);
}

TEST(KnownCauses, ABaselineLeavesOnlyNewCauses) {
  DiagnosisOptions options;
  options.known.add(diagnose_run(leak_orders));
  const Diagnosis diagnosis = diagnose_run(
      [](MadeUpHeap& heap, uint64_t step) {
        leak_orders(heap, 2 * step);
        heap.static_list("Audit", "entries", "Entry", 10 * step);
      },
      options);
  EXPECT_EQ(holders_of(diagnosis.causes), Texts{"Audit.entries[*]"});
  EXPECT_EQ(diagnosis.ignored.size(), 1);
}

}  // namespace
}  // namespace heapbuddy
