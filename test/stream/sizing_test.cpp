// What a job takes of a GPU and of pinned memory by default. The plan is the same on simt.
#include "stream/sizing.h"

#include "test/support/trial.h"

namespace sluice::test::sizing_test {
namespace {

constexpr size_t gigabyte = 1'000'000'000;

struct Taken {
  int streams, batch;
  size_t device, pinned;
};

Taken taken_by(const std::string& name, const EngineOptions& options, size_t free_bytes) {
  static const Backend backend({.name = "simt"});
  Sequence sequence = resolve(load_sequence(name, {}), backend);
  const auto [streams, plan] = size_for_gpu(sequence, options, free_bytes);
  size_t batch_bytes = plan.raw_capacity;
  for (int slot = 0; slot < std::ssize(sequence.slots); ++slot) {
    if (sequence.slots[slot].physics && options.job.keeps_collections)
      batch_bytes += plan.bytes(sequence, slot);
  }
  return {streams, plan.batch_events, streams * plan.arena_bytes, (2 * streams + 2) * batch_bytes};
}

TEST(GpuDefaults, EveryShippedSequenceFitsASmallCard) {
  for (const std::string& name : shipped_sequences()) {
    for (const size_t free_bytes : {7 * gigabyte, 2 * gigabyte}) {
      const Taken taken = taken_by(name, {}, free_bytes);
      EXPECT_LE(taken.device, free_bytes / 4 * 3) << name;
      EXPECT_EQ(taken.batch, 1000) << name;
    }
    EXPECT_EQ(taken_by(name, {}, 80 * gigabyte).streams, 4) << name;
  }
}

TEST(GpuDefaults, AnArenaIsNoLargerThanTheDeviceAllocatesAtOnce) {
  Sequence sequence = resolve(load_sequence("its", {}), open_backend("cpu"));
  const EngineOptions options{.streams = 1, .batch_events = 1000};
  EXPECT_GT(size_for_gpu(sequence, options, 80 * gigabyte).plan.arena_bytes, 4 * gigabyte);
  EXPECT_LE(size_for_gpu(sequence, options, 80 * gigabyte, 4 * gigabyte).plan.arena_bytes, 4 * gigabyte);
  EXPECT_LE(size_for_host(sequence, options, 1, 8, 4 * gigabyte).plan.arena_bytes, 4 * gigabyte);
}

TEST(GpuDefaults, ASmallJobTakesLittle) {
  const Taken one = taken_by("hlt1", {.job = {.events = 1}}, 80 * gigabyte);
  EXPECT_EQ(one.streams, 1);
  EXPECT_EQ(one.batch, 1);
  EXPECT_LT(one.device, gigabyte / 10);
  EXPECT_EQ(taken_by("hlt1", {.job = {.events = 1500}}, 80 * gigabyte).streams, 2);
  EXPECT_LT(taken_by("hlt1", {.job = {.bytes = 2'000'000}}, 80 * gigabyte).device, gigabyte / 2);
  EXPECT_EQ(taken_by("hlt1", {.job = {.events = 0, .bytes = 0}}, 80 * gigabyte).batch, 1);
}

TEST(GpuDefaults, DumpsPinLittle) {
  for (const std::string& name : shipped_sequences())
    EXPECT_LT(taken_by(name, {.job = {.keeps_collections = true}}, 80 * gigabyte).pinned, 1.2 * gigabyte)
        << name;
}

TEST(GpuDefaults, WhatTheUserGivesStays) {
  const Taken taken =
      taken_by("hlt1", {.streams = 3, .batch_events = 2000, .job = {.events = 1}}, 80 * gigabyte);
  EXPECT_EQ(taken.streams, 3);
  EXPECT_EQ(taken.batch, 2000);
}

TEST(GpuDefaults, AFullCardIsRefusedWithItsFreeMemory) {
  EXPECT_CONTAINS(refusal([] { taken_by("hlt1", {}, 5'000'000); }), "the GPU has 5 MB free");
}

}  // namespace
}  // namespace sluice::test::sizing_test
