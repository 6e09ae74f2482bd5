#include "profiler/mono/classes/site_namer.h"

#include <chrono>
#include <span>
#include <utility>

namespace heapbuddy {
namespace {

constexpr std::chrono::seconds kLockTimeout{5};

}  // namespace

void SiteNamer::name_new_sites(const WithMono& with_mono, MonoDomain* unloading) {
  const std::unique_lock locked(lock_, kLockTimeout);
  if (locked && recorder_.sites->has_unnamed()) {
    const MappedVector<UnnamedSite> sites = recorder_.sites->take_unnamed();
    if (const uint32_t version = recorder_.unwinder->version();
        std::exchange(code_version_, version) != version) {
      managed_frames_.clear();
      native_names_.forget_addresses();
    }
    std::vector<NativeNames::Named> named;
    for (const UnnamedSite& site : sites) {
      named.push_back(
          native_names_.name(std::span(site.stack.addresses).first(site.stack.native_count)));
      // Mono's frames say nothing about a handle, a thread or an assembly that C# code asked for.
      const bool is_memory = is_native_memory(recorder_.sites->definition(site.site).resource);
      if (!is_memory && named.back().library.empty() &&
          site.stack.count > site.stack.native_count) {
        named.back().frames.clear();
      }
    }
    const bool has_managed = with_mono([&] {
      for (size_t index = 0; index < sites.size(); ++index) {
        add_managed_frames(sites[index], named[index].frames);
      }
    });
    for (size_t index = 0; index < sites.size(); ++index) {
      const RawStack& stack = sites[index].stack;
      monitor_.post(SiteStack{sites[index].site,
                              contexts_.stack_of(named[index].frames, stack.is_whole && has_managed,
                                                 stack.native_count),
                              named[index].library});
    }
  }
  if (unloading == nullptr) return;
  const std::lock_guard domains_locked(domains_lock_);
  unloaded_domains_.insert(unloading);
}

void SiteNamer::on_domain_loaded(MonoDomain* domain) {
  const std::lock_guard locked(domains_lock_);
  unloaded_domains_.erase(domain);
}

void SiteNamer::add_managed_frames(const UnnamedSite& site, std::vector<FrameId>& frames) {
  if (is_unloaded(site.domain)) return;
  for (size_t index = site.stack.native_count; index < site.stack.count; ++index) {
    const auto [known, is_new] = managed_frames_.try_emplace(site.stack.addresses[index]);
    if (is_new) {
      const std::optional<ManagedCode> code =
          metadata_.code_at(known->first, static_cast<MonoDomain*>(site.domain));
      if (code) known->second = code->frame;
    }
    if (known->second) frames.push_back(*known->second);
  }
}

bool SiteNamer::is_unloaded(void* domain) {
  const std::lock_guard locked(domains_lock_);
  return unloaded_domains_.contains(domain);
}

}  // namespace heapbuddy
