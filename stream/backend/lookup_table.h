// Tables that each device derives from other constants, before the first event.
#pragma once

#ifdef SLUICE_CUDA
#include <thrust/execution_policy.h>
#include <thrust/tabulate.h>
#endif

#include "stream/backend/block.h"

namespace sluice {

// Data holds only an array `entries`. It names the constants that it is made from as `Source`, and has a
// `static SLUICE_DEVICE entry(const Source&, int i)`. A kernel reads it as it does any constants.
template <class Data>
struct LookupTable : Constants<Data> {
  using Source = typename Data::Source;
  using Entry = std::remove_extent_t<decltype(Data::entries)>;

  void declare(Declaration& d, const Constants<Source>& source) {
    d.table(this->offset, sizeof(Data), source.offset, build);
  }

  struct EntryOf {
    const Source* source;
    SLUICE_DEVICE Entry operator()(ptrdiff_t i) const { return Data::entry(*source, static_cast<int>(i)); }
  };

 private:
  static void build(Queue& queue, std::byte* table, const std::byte* source) {
    auto& entries = reinterpret_cast<Data*>(table)->entries;
    const EntryOf entry_of{reinterpret_cast<const Source*>(source)};
#ifdef SLUICE_CUDA
    const cudaStream_t stream = static_cast<const CudaStream*>(queue.native())->current();
    thrust::tabulate(thrust::cuda::par.on(stream), std::begin(entries), std::end(entries), entry_of);
#else
    queue.wait();
    for (ptrdiff_t i = 0; i < std::ssize(entries); ++i) entries[i] = entry_of(i);
#endif
  }
};

}  // namespace sluice
