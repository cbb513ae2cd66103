// How an algorithm states its parameters, inputs and outputs.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <type_traits>

#include "stream/backend/scratch.h"
#include "stream/batch_state.h"
#include "stream/collection.h"

namespace sluice {

class Queue;

template <class Collection>
struct Input : Buffer {};

// It has no rows in a sequence that makes no such collection.
template <class Collection>
struct OptionalInput : Input<Collection> {
  bool is_connected = false;
};

template <class Collection>
struct Output : Buffer {};

// Raw banks of one type. An event that has none gives those of the second type, if one is set.
struct Banks {
  uint8_t type = 0;
  uint8_t second_type = 0;
  Size size;  // bytes
};

// Read-only data that the detector supplies under Data::name, such as a geometry. If Data has a true
// `is_optional` and the detector has none, its first 256 bytes are zero.
template <class Data>
struct Constants {
  size_t offset = 0;
};

// A tally for the summary: how often a cut on the number of candidates bit, for instance.
struct Counter {
  int slot = 0;
};

// A value that events measure, whose mean the summary gives. Its sum is in fixed point.
struct Mean {
  static constexpr float one = 1e5F, largest = 2e4F;
  Counter sum, events;
};

// Even bins. Values below and above them are counted too, and a NaN counts as below.
struct Bins {
  static constexpr int most = 1000;
  int count;
  double from, to;

  bool operator==(const Bins&) const = default;
};

struct Histogram {
  int first = 0;  // among all the sequence's bins: the one for values below
  int bins = 0;
  float from = 0, per_unit = 1;

  [[nodiscard]] SLUICE_ANYWHERE int bin_of(float value) const {
    const float place = (value - from) * per_unit;
    return first + (place >= 0 ? (place < static_cast<float>(bins) ? static_cast<int>(place) : bins) + 1 : 0);
  }
};

struct Bounds {
  double min, max;
};

// What the sequence writes for `cuts` and `combine`: see stream/lines/program.h.
struct RowCuts;
struct DecayCuts;
struct Identification;

// When a selection line fires.
enum class Fires : uint8_t { with_candidates, always, if_flagged };

// Each call sets its first argument at once, so later calls may use a parameter or the size of an input.
class Declaration {
 public:
  virtual void parameter(float& value, const char* name, double preset, Bounds bounds, const char* unit,
                         const char* meaning) = 0;
  virtual void parameter(int& value, const char* name, int preset, Bounds bounds, const char* meaning) = 0;
  // The value is a position in `choices`, and the first is the default.
  virtual void choice(int& value, const char* name, std::initializer_list<const char*> choices,
                      const char* meaning) = 0;

  // Refuses the sequence if parameters contradict each other.
  virtual void require(bool holds, const char* rule) = 0;

  virtual void banks(const Banks& banks, const char* detector) = 0;
  virtual void counter(Counter& counter, const char* name, const char* meaning) = 0;
  virtual void mean(Mean& mean, const char* name, const char* unit, const char* meaning) = 0;
  // For Block::enter.
  virtual void histogram(Histogram& histogram, const char* name, Bins bins, const char* unit,
                         const char* meaning) = 0;
  // These need no code in the kernel: a column of an output, its rows per event, and each event's mean.
  virtual void histogram(const Buffer& output, const char* column, Bins bins) = 0;
  virtual void histogram(const Buffer& output, Bins bins) = 0;
  virtual void histogram(const Mean& mean, Bins bins) = 0;
  // For Block::enter_hits. The detector's part of that name says which source each bin stands for.
  virtual void hits_per_source(Histogram& histogram, const char* part, int bins) = 0;
  // The bytes that one event's blocks take with Block::scratch, over all launches. Calls add up.
  virtual void scratch(Size bytes) = 0;
  // The same for a list of arrays. Each of its counts is a Size, or a value that never changes.
  template <class List, class... Counts>
  void scratch(Counts... counts) {
    scratch(scratch_of<List>(counts...));
  }
  // Constants that build(queue, table, source) derives on the device, before the first event.
  using BuildTable = void (*)(Queue& queue, std::byte* table, const std::byte* source);
  virtual void table(size_t& offset, size_t bytes, size_t source_offset, BuildTable build) = 0;

  template <class Collection>
  void input(Input<Collection>& port, const char* name) {
    add_input(port, name, Collection::layout, false);
  }
  template <class Collection>
  void input(OptionalInput<Collection>& port, const char* name) {
    port.is_connected = add_input(port, name, Collection::layout, true);
  }
  // An input that makes sense only with another, as an index does with its hits. Both come from one
  // algorithm.
  template <class Collection>
  void input(Input<Collection>& port, const Buffer& belongs_to) {
    add_companion(port, belongs_to, Collection::layout);
  }
  // For an input whose rows point into `source`: refuses the sequence if it was made from another of that
  // type.
  virtual void made_from(const Buffer& input, const Buffer& source) = 0;
  template <class Collection>
  void output(Output<Collection>& port, const char* name, Size rows) {
    add_output(port, name, Collection::layout, rows, true);
  }
  // An output with a row for each row of an input. Dumps show its columns in that input's table.
  template <class Collection>
  void more_columns(Output<Collection>& port, const char* name, const Buffer& of) {
    output(port, name, of.size);
    add_to_table(of);
  }
  // An output that only helps other kernels, such as an index. It is neither dumped nor digested.
  template <class Collection>
  void auxiliary(Output<Collection>& port, const char* name, Size rows) {
    add_output(port, name, Collection::layout, rows, false);
  }
  // An auxiliary output by which devices that share each event hand their results to the first. The algorithm
  // then also has `enqueue(Launcher&, const Division&)`.
  template <class Collection>
  void shared_output(Output<Collection>& port, const char* name, Size rows) {
    auxiliary(port, name, rows);
    add_shared(port);
  }
  // Makes the algorithm a selection line, which fires in an event where this output has rows.
  template <class Collection>
  void candidates(Output<Collection>& port, Size rows) {
    output(port, "candidates", rows);
    add_line(Fires::with_candidates);
  }
  // A line that needs no kernel.
  void line(Fires when) { add_line(when); }
  // The same for an algorithm that is a line only where the sequence lists it as one.
  template <class Collection>
  void candidates_or_output(Output<Collection>& port, Size rows) {
    output(port, "candidates", rows);
    add_line_if_listed();
  }
  // Says that a column of an output holds rows of an input, or -1. Cuts can then read LABEL.COLUMN, and a
  // scan finds the tracks of a candidate.
  virtual void link(const Buffer& output, const char* column, const char* label, const Buffer& input) = 0;
  // These declare and compile the parameters that are text. The first also makes the algorithm a line.
  virtual void row_cuts(RowCuts& cuts, Buffer& candidates, const Layout& first_columns) = 0;
  virtual void decay_cuts(DecayCuts& cuts, const Buffer& tracks, const Buffer& candidates,
                          std::initializer_list<Identification> identifications) = 0;
  template <class Data>
  void constants(Constants<Data>& port) {
    static_assert(std::is_trivially_copyable_v<Data>);
    add_constants(port.offset, Data::name, sizeof(Data), requires { requires Data::is_optional; });
  }

 protected:
  ~Declaration() = default;
  virtual bool add_input(Buffer& port, const char* name, const Layout& layout, bool is_optional) = 0;
  virtual void add_to_table(const Buffer& of) = 0;
  virtual void add_companion(Buffer& port, const Buffer& belongs_to, const Layout& layout) = 0;
  virtual void add_output(Buffer& port, const char* name, const Layout& layout, Size rows, bool physics) = 0;
  virtual void add_constants(size_t& offset, const char* name, size_t bytes, bool is_optional) = 0;
  virtual void add_line(Fires when) = 0;
  virtual void add_line_if_listed() = 0;
  virtual void add_shared(const Buffer& port) = 0;
};

}  // namespace sluice
