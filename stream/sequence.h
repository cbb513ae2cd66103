// A sequence with its algorithms made, their parameters set and their inputs connected.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stream/modules.h"
#include "stream/sequence_file.h"

namespace sluice {

struct ParameterInfo {
  std::string name, unit, meaning;
  bool whole = false;
  double preset = 0;
  double value = 0;
  Bounds bounds{};
  std::vector<std::string> choices{};  // if any, `preset` and `value` are positions in it
  std::optional<std::string> text{};   // if it is text, its value
};

struct Slot {
  enum class Kind : uint8_t { collection, scratch, counter };
  // A column that holds rows of another slot.
  struct Link {
    std::string label;
    int column, slot;
  };

  Kind kind;
  std::string name;  // within its algorithm. The counters of a mean have none
  int producer;      // a stage
  int last_reader;
  Size size{};
  const Layout* layout = nullptr;
  bool physics = false;  // digested and dumped
  std::string meaning{};
  int table = -1;                // the slot whose rows it gives more columns
  std::vector<Buffer*> ports{};  // the algorithms' copies of its place in the arena
  std::vector<Link> links{};
  int particle = 0;            // the PDG code of its rows, if they are decays
  bool has_conjugate = false;  // and whether their daughters tell them from their antiparticles

  [[nodiscard]] size_t unit_bytes() const { return layout != nullptr ? layout->row_bytes() : 1; }
  // By name, since each module has its own copy of a layout.
  [[nodiscard]] bool holds(const Layout& type) const {
    return layout != nullptr && std::string_view(layout->name) == type.name;
  }
};

struct Stage {
  struct InputPort {
    std::string name;  // empty if it follows another input
    const Layout* layout;
    int slot;  // -1 in a description
    bool is_optional = false;
  };
  struct BankPort {
    Banks banks;
    std::string detector;
  };
  struct ConstantsPort {
    std::string name;
    size_t bytes;
    size_t offset;
    bool is_optional;
  };

  struct MeanPort {
    Mean slots;
    std::string name, unit, meaning;
  };

  std::string name;
  const AlgorithmType* type;
  std::unique_ptr<Algorithm> algorithm;
  std::vector<ParameterInfo> parameters{};
  std::vector<BankPort> banks{};
  std::vector<ConstantsPort> constants{};
  std::vector<InputPort> inputs{};
  std::vector<MeanPort> means{};
  std::vector<int> slots{};       // its outputs, counters and scratch
  std::optional<Fires> fires{};   // if it is a line
  bool may_be_algorithm = false;  // although it can be a line
  bool names_parameters = false;  // its cuts may use parameters of any name
};

struct Line {
  std::string name;
  int stage;
  Fires fires;
  int candidates;   // a slot, or -1
  double prescale;  // the share of its events that it keeps
};

struct HistogramInfo {
  // A kernel fills the first two, and the engine the others.
  enum class Kind : uint8_t { values, hits_per_source, column, rows, mean };

  Kind kind;
  int stage;
  std::string name, unit, meaning;
  Bins bins;
  int slot = -1, column = -1;  // of the output. For a mean, the slots of its sum and of its events
  std::string part{};          // of the detector, for hits per source
  Histogram place{};
};

// Among the constants.
struct DerivedTable {
  size_t offset, source_offset;
  Declaration::BuildTable build;
};

// Among the constants too: what the sequence itself says, such as compiled cuts.
struct Literal {
  size_t offset;
  std::vector<std::byte> bytes;
};

struct Sequence {
  std::vector<Stage> stages;
  std::vector<Slot> slots;
  size_t constants_bytes = 0;
  std::vector<Line> lines{};                // their stages are the last ones
  std::vector<HistogramInfo> histograms{};  // in the order of their stages
  int bin_count = 0;                        // of them all
  std::vector<DerivedTable> tables{};
  std::vector<Literal> literals{};
  std::vector<std::shared_ptr<Layout>> layouts{};  // that no algorithm has at compile time
  std::vector<std::filesystem::path> files{};      // that it has read, such as networks
  // In one launch. Otherwise each stage's outputs are hashed at once, while they are in the cache.
  bool hashes_at_end = false;
  int shared_slot = -1;  // of the first algorithm that devices can share

  [[nodiscard]] const Stage& stage_of(int slot) const { return stages[slots[slot].producer]; }
  [[nodiscard]] bool is_of_a_line(int slot) const { return stage_of(slot).fires.has_value(); }

  // "algorithm.output"
  [[nodiscard]] std::string label(int slot) const;
  // The output called `name` of a stage, or -1.
  [[nodiscard]] int find_output(int stage, std::string_view name) const;
  // The slot of this collection that a stage reads, or -1.
  [[nodiscard]] int find_input(int stage, const Layout& type) const;
  // Every slot of these collections that can come back from the device, in their order.
  [[nodiscard]] std::vector<int> slots_of(std::initializer_list<const Layout*> types) const;
  // These are for the stage that was added last. The third returns the offset.
  void attach(Buffer& port, int slot);
  void link(int slot, std::string_view column, const std::string& label, int target);
  size_t add_literal(std::span<const std::byte> bytes);
  // `place` is for a ConfigurationError. A column's histogram replaces an earlier one.
  Histogram add_histogram(HistogramInfo info, const std::string& place);
  void add_histogram(const HistogramEntry& entry);

  // Of a batch's state, with its histograms.
  [[nodiscard]] size_t state_bytes(int events) const {
    return BatchState::bytes(static_cast<int>(slots.size()), events) + sizeof(int) * bin_count;
  }
  // The banks of one event, packed.
  [[nodiscard]] Size raw_bytes() const;
  [[nodiscard]] std::string explain(Flag flag) const;
  // Appends the same to `text`, and allocates nothing if that has room.
  void explain(Flag flag, std::string& text) const;
};

// Throws ConfigurationError, naming the JSON path and the nearest valid spelling.
Sequence resolve(const SequenceFile& file, const Backend& backend);

// Throws ConfigurationError unless it suits such a line.
double checked_prescale(const Setting& prescale, Fires fires);

// Every algorithm once, with its defaults and unconnected: for listing, not for running.
Sequence describe_algorithms(const Backend& backend);

}  // namespace sluice
