// Tables that each device derives from other constants, before the first event.
#pragma once

#include "stream/backend/block.h"

namespace sluice {

// Data holds only an array `entries`. It names the constants that it is made from as `Source`, and has a
// `static SLUICE_DEVICE entry(const Source&, int i)`. A kernel reads it as it does any constants.
template <class Data>
struct LookupTable : Constants<Data> {
  using Source = typename Data::Source;
  using Entry = std::remove_extent_t<decltype(Data::entries)>;

  void declare(Declaration& d, const Constants<Source>& source) {
    d.table(this->offset, sizeof(Data), source.offset, build<>);
  }

  struct EntryOf {
    const Source* source;
    SLUICE_DEVICE Entry operator()(ptrdiff_t i) const { return Data::entry(*source, static_cast<int>(i)); }
  };

  // For a back end without a library that does this.
  struct Tabulate {
    static constexpr LaunchShape shape{.shared_bytes = 0};
    static constexpr int blocks = 64;

    Entry* entries;
    EntryOf entry_of;

    SLUICE_DEVICE void operator()(const Team& team, const Launch& /*launch*/, int /*event*/, int part) const {
      for (int i = part * team.threads() + team.thread(); i < size; i += blocks * team.threads())
        entries[i] = entry_of(i);
    }
  };

 private:
  static constexpr int size = std::extent_v<decltype(Data::entries)>;

  template <class Own = Team>
  static void build(Queue& queue, std::byte* table, const std::byte* source) {
    const Tabulate work{reinterpret_cast<Data*>(table)->entries, {reinterpret_cast<const Source*>(source)}};
    if constexpr (requires { Own::tabulate(queue, work.entries, size, work.entry_of); }) {
      Own::tabulate(queue, work.entries, size, work.entry_of);
    } else {
      Launch launch;
      launch.events = 1, launch.parts = Tabulate::blocks;
      launch_blocks(queue, launch, work);
    }
  }
};

}  // namespace sluice
