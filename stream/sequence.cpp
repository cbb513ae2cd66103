// Runs once per job, so it is not optimised.
#include "stream/sequence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "stream/json_file.h"
#include "stream/lines/selections.h"
#include "stream/packed_event.h"
#include "stream/raw_event.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

// Adds a stage to the sequence from what its algorithm declares.
class StageBuilder final : public Declaration {
 public:
  StageBuilder(Sequence& sequence, const AlgorithmType& type, const AlgorithmEntry& entry, bool connect,
               bool is_listed_as_line)
      : sequence_(sequence),
        entry_(entry),
        connect_(connect),
        is_listed_as_line_(is_listed_as_line),
        index_(static_cast<int>(sequence.stages.size())),
        stage_(sequence.stages.emplace_back(Stage{entry.name, &type, type.create()})) {}

  void build() {
    stage_.algorithm->declare(*this);
    const auto parameters = names_of(stage_.parameters);
    for (const auto& [name, setting] : entry_.parameters) {
      if (stage_.fires && name.starts_with("presc"))
        refuse(setting.place, "a line's \"prescale\" stands beside its \"parameters\", not among them");
      if (std::ranges::count(parameters, name) == 0)
        refuse(setting.place, (stage_.names_parameters ? "the cuts do not use this, so it is an " : "") +
                                  unknown("parameter", name, parameters));
    }
    auto inputs = names_of(stage_.inputs);
    std::erase(inputs, "");
    for (const auto& [name, source] : entry_.inputs) {
      if (std::ranges::count(inputs, name) == 0) refuse(input_place(name), unknown("input", name, inputs));
    }
    for (const HistogramEntry& histogram : entry_.histograms) sequence_.add_histogram(histogram);
  }

  void parameter(float& value, const char* name, double preset, Bounds bounds, const char* unit,
                 const char* meaning) override {
    value = static_cast<float>(add_parameter({name, unit, meaning, false, preset, preset, bounds}));
  }
  void parameter(int& value, const char* name, int preset, Bounds bounds, const char* meaning) override {
    const auto number = static_cast<double>(preset);
    value = static_cast<int>(add_parameter({name, "", meaning, true, number, number, bounds}));
  }
  void choice(int& value, const char* name, std::initializer_list<const char*> choices,
              const char* meaning) override {
    value = static_cast<int>(
        add_parameter({name, "", meaning, true, 0, 0, {}, {choices.begin(), choices.end()}}));
  }
  void require(bool is_met, const char* rule) override {
    if (!is_met) refuse(entry_.place, fmt::format("{}: {}", entry_.name, rule));
  }
  void banks(const Banks& banks, const char* detector) override { stage_.banks.push_back({banks, detector}); }
  void counter(Counter& counter, const char* name, const char* meaning) override {
    counter.slot = add_slot(Slot::Kind::counter, name, {});
    sequence_.slots.back().meaning = meaning;
  }
  void mean(Mean& mean, const char* name, const char* unit, const char* meaning) override {
    counter(mean.sum, "", "");
    counter(mean.events, "", "");
    stage_.means.push_back({mean, name, unit, meaning});
  }
  void histogram(Histogram& histogram, const char* name, Bins bins, const char* unit,
                 const char* meaning) override {
    histogram = sequence_.add_histogram({HistogramInfo::Kind::values, index_, name, unit, meaning, bins},
                                        entry_.place);
  }
  void histogram(const Buffer& output, const char* column, Bins bins) override {
    sequence_.add_histogram(
        {entry_.place, sequence_.slots[output.slot].name, column, bins.count, bins.from, bins.to});
  }
  void histogram(const Buffer& output, Bins bins) override {
    const std::string name = sequence_.slots[output.slot].name;
    sequence_.add_histogram({HistogramInfo::Kind::rows, index_, name + "_per_event", "",
                             "The " + name + " of each event.", bins, output.slot},
                            entry_.place);
  }
  void histogram(const Mean& mean, Bins bins) override {
    for (const auto& [slots, name, unit, meaning] : stage_.means) {
      if (slots.sum.slot != mean.sum.slot) continue;
      sequence_.add_histogram(
          {HistogramInfo::Kind::mean, index_, name, unit, meaning, bins, slots.sum.slot, slots.events.slot},
          entry_.place);
    }
  }
  void hits_per_source(Histogram& histogram, const char* part, int bins) override {
    histogram = sequence_.add_histogram({HistogramInfo::Kind::hits_per_source,
                                         index_,
                                         "hits_per_source",
                                         "",
                                         "The hits of each source.",
                                         {bins, 0, static_cast<double>(bins)},
                                         -1,
                                         -1,
                                         part},
                                        entry_.place);
  }
  void made_from(const Buffer& input, const Buffer& source) override {
    if (!connect_) return;
    int other = -1;
    for (const Stage::InputPort& port : sequence_.stage_of(input.slot).inputs) {
      if (port.slot == source.slot) return;
      if (sequence_.slots[source.slot].holds(*port.layout)) other = port.slot;
    }
    if (other < 0) return;
    refuse(entry_.place + "/inputs",
           fmt::format("{} reads {}, but its input {} was made from {}", entry_.name,
                       sequence_.label(source.slot), sequence_.label(input.slot), sequence_.label(other)));
  }
  void scratch(Size bytes) override {
    if (scratch_slot_ < 0) scratch_slot_ = add_slot(Slot::Kind::scratch, "scratch", {});
    sequence_.slots[scratch_slot_].size = sequence_.slots[scratch_slot_].size + bytes;
  }
  void table(size_t& offset, size_t bytes, size_t source_offset, BuildTable build_table) override {
    offset = sequence_.constants_bytes;
    sequence_.constants_bytes += round_up(bytes, memory_alignment);
    sequence_.tables.push_back({offset, source_offset, build_table});
  }
  void link(const Buffer& output, const char* column, const char* label, const Buffer& input) override {
    if (connect_) sequence_.link(output.slot, column, label, input.slot);
  }
  void row_cuts(RowCuts& cuts, Buffer& candidates, const Layout& first_columns) override {
    const Layout& layout = set_up_row_cuts(sequence_, entry_, connect_, cuts, first_columns);
    const Buffer& rows = cuts.sources[0];
    add_output(candidates, "candidates", layout, {rows.size.typical / 8 + 1, rows.size.limit}, true);
    link(candidates, "row", "row", rows);
    add_line(Fires::with_candidates);
  }
  void decay_cuts(DecayCuts& cuts, const Buffer& tracks, const Buffer& candidates,
                  std::initializer_list<Identification> identifications) override {
    set_up_decay_cuts(sequence_, entry_, connect_, cuts, tracks.slot, candidates.slot, identifications);
  }

 private:
  [[nodiscard]] std::string input_place(const std::string& name) const {
    return entry_.place + "/inputs/" + name;
  }

  static double checked(const ParameterInfo& info, const Setting& setting) {
    const auto* text = std::get_if<std::string>(&setting.value);
    if (!info.choices.empty()) {
      const std::string word = text != nullptr ? *text : fmt::to_string(std::get<double>(setting.value));
      const auto found = std::ranges::find(info.choices, word);
      if (found == info.choices.end()) refuse(setting.place, unknown("choice", word, info.choices));
      return static_cast<double>(found - info.choices.begin());
    }
    if (text != nullptr) refuse(setting.place, fmt::format("expected a number, found the text '{}'", *text));
    const double number = std::get<double>(setting.value);
    if (std::isnan(number) || number < info.bounds.min || number > info.bounds.max) {
      refuse(setting.place, fmt::format("{} is outside the range {} to {}{}{}", number, info.bounds.min,
                                        info.bounds.max, info.unit.empty() ? "" : " ", info.unit));
    }
    if (info.whole && number != std::floor(number)) refuse(setting.place, "expected a whole number");
    return number;
  }

  double add_parameter(ParameterInfo info) {
    const auto setting = entry_.parameters.find(info.name);
    if (setting != entry_.parameters.end()) info.value = checked(info, setting->second);
    return stage_.parameters.emplace_back(std::move(info)).value;
  }

  int add_slot(Slot::Kind kind, const char* name, Size size) {
    sequence_.slots.push_back({kind, name, index_, index_, size});
    return stage_.slots.emplace_back(static_cast<int>(sequence_.slots.size()) - 1);
  }

  [[nodiscard]] int find_producer(const std::string& name, const Layout& layout) const {
    std::vector<int> slots;
    std::vector<std::string> labels;
    for (int s = 0; s < static_cast<int>(sequence_.slots.size()); ++s) {
      const Slot& slot = sequence_.slots[s];
      if (slot.producer < index_ && slot.holds(layout)) {
        slots.push_back(s);
        labels.push_back(sequence_.label(s));
      }
    }
    if (slots.empty()) {
      refuse(entry_.place, fmt::format("the input '{}' of {} needs {}, which no earlier algorithm makes",
                                       name, entry_.name, layout.name));
    }
    if (const auto named = entry_.inputs.find(name); named != entry_.inputs.end()) {
      const auto found = std::ranges::find(labels, named->second);
      if (found == labels.end()) {
        refuse(input_place(name), unknown(fmt::format("source of {}", layout.name), named->second, labels));
      }
      return slots[found - labels.begin()];
    }
    if (slots.size() == 1) return slots.front();
    refuse(input_place(name), fmt::format("choose one of {}", fmt::join(labels, ", ")));
  }

  bool add_input(Buffer& port, const char* name, const Layout& layout, bool is_optional) override {
    const auto makes_it = [&](const Slot& slot) { return slot.holds(layout); };
    if (connect_ && is_optional && !entry_.inputs.contains(name) &&
        std::ranges::none_of(sequence_.slots, makes_it))
      return false;
    const int slot = connect_ ? find_producer(name, layout) : -1;
    if (connect_) sequence_.attach(port, slot);
    stage_.inputs.push_back({name, &layout, slot, is_optional});
    return connect_;
  }
  void add_to_table(const Buffer& of) override {
    if (connect_) sequence_.slots.back().table = of.slot;
  }
  void add_companion(Buffer& port, const Buffer& belongs_to, const Layout& layout) override {
    if (!connect_) return;
    const Stage& producer = sequence_.stage_of(belongs_to.slot);
    const auto slot =
        std::ranges::find_if(producer.slots, [&](int s) { return sequence_.slots[s].holds(layout); });
    if (slot == producer.slots.end()) {
      refuse(entry_.place, fmt::format("{} also needs {} from {}, which makes none", entry_.name, layout.name,
                                       producer.name));
    }
    sequence_.attach(port, *slot);
    stage_.inputs.push_back({"", &layout, *slot});
  }
  void add_output(Buffer& port, const char* name, const Layout& layout, Size rows, bool physics) override {
    sequence_.attach(port, add_slot(Slot::Kind::collection, name, rows));
    sequence_.slots.back().layout = &layout;
    sequence_.slots.back().physics = physics;
  }
  void add_constants(size_t& offset, const char* name, size_t bytes, bool is_optional) override {
    offset = sequence_.constants_bytes;
    for (const Stage& stage : sequence_.stages) {
      const auto same = std::ranges::find(stage.constants, name, &Stage::ConstantsPort::name);
      if (same != stage.constants.end()) offset = same->offset;
    }
    sequence_.constants_bytes =
        std::max(sequence_.constants_bytes, offset + round_up(bytes, memory_alignment));
    stage_.constants.push_back({name, bytes, offset, is_optional});
  }

  void add_line(Fires when) override { stage_.fires = when; }
  void add_line_if_listed() override {
    stage_.may_be_algorithm = true;
    if (is_listed_as_line_) add_line(Fires::with_candidates);
  }
  void add_shared(const Buffer& port) override {
    if (sequence_.shared_slot < 0) sequence_.shared_slot = port.slot;
  }

  Sequence& sequence_;
  const AlgorithmEntry& entry_;
  bool connect_, is_listed_as_line_;
  int index_;
  Stage& stage_;
  int scratch_slot_ = -1;
};

}  // namespace

double checked_prescale(const Setting& prescale, Fires fires) {
  const auto* share = std::get_if<double>(&prescale.value);
  const std::string meaning =
      "a prescale is the share of events to keep, from 0 to 1: for one in 100, write 0.01";
  if (share == nullptr) {
    refuse(prescale.place, fmt::format("expected a number, found the text '{}'; {}",
                                       std::get<std::string>(prescale.value), meaning));
  }
  if (std::isnan(*share) || *share < 0 || *share > 1) refuse(prescale.place, meaning);
  if (fires == Fires::if_flagged && *share != 1) refuse(prescale.place, "flagged events are always kept");
  return *share;
}

Sequence resolve(const SequenceFile& file, const Backend& backend) {
  std::vector<std::string> types;
  for (const AlgorithmType* type : backend.algorithms()) types.emplace_back(type->name);
  Sequence sequence;
  const auto add = [&](const AlgorithmEntry& entry, const char* kind) {
    const auto type = std::ranges::find(types, entry.type);
    if (type == types.end()) refuse(entry.place + "/type", unknown(kind, entry.type, types));
    StageBuilder(sequence, *backend.algorithms()[type - types.begin()], entry, true,
                 kind == std::string_view("line"))
        .build();
    return sequence.stages.back().fires;
  };
  for (const AlgorithmEntry& entry : file.algorithms) {
    if (add(entry, "algorithm"))
      refuse(entry.place, fmt::format("{} is a line, and belongs under \"lines\"", entry.type));
  }
  for (const AlgorithmEntry& entry : file.lines) {
    const std::optional<Fires> fires = add(entry, "line");
    if (!fires)
      refuse(entry.place, fmt::format("{} is no line, and belongs under \"algorithms\"", entry.type));
    const int stage = static_cast<int>(sequence.stages.size()) - 1;
    sequence.lines.push_back({entry.name, stage, *fires, sequence.find_output(stage, "candidates"),
                              checked_prescale(entry.prescale, *fires)});
  }
  sequence.hashes_at_end = backend.device().kind() != Device::Kind::processor;
  for (Slot& slot : sequence.slots) {
    if (slot.physics && sequence.hashes_at_end)
      slot.last_reader = static_cast<int>(sequence.stages.size()) - 1;
  }
  return sequence;
}

Sequence describe_algorithms(const Backend& backend) {
  Sequence sequence;
  for (const AlgorithmType* type : backend.algorithms()) {
    StageBuilder(sequence, *type, {type->name, type->name, ""}, false, true).build();
  }
  return sequence;
}

std::string Sequence::label(int slot) const { return stage_of(slot).name + "." + slots[slot].name; }

int Sequence::find_output(int stage, std::string_view name) const {
  for (const int slot : stages[stage].slots) {
    if (slots[slot].kind == Slot::Kind::collection && slots[slot].name == name) return slot;
  }
  return -1;
}

int Sequence::find_input(int stage, const Layout& type) const {
  for (const Stage::InputPort& input : stages[stage].inputs) {
    if (slots[input.slot].holds(type)) return input.slot;
  }
  return -1;
}

std::vector<int> Sequence::slots_of(std::initializer_list<const Layout*> types) const {
  std::vector<int> found;
  for (int s = 0; s < std::ssize(slots); ++s) {
    const auto is_held = [&](const Layout* type) { return slots[s].holds(*type); };
    if (slots[s].physics && std::ranges::any_of(types, is_held)) found.push_back(s);
  }
  return found;
}

void Sequence::attach(Buffer& port, int slot) {
  port.slot = slot;
  port.size = slots[slot].size;
  slots[slot].ports.push_back(&port);
  slots[slot].last_reader = static_cast<int>(stages.size()) - 1;
}

void Sequence::link(int slot, std::string_view column, const std::string& label, int target) {
  const std::span columns(slots[slot].layout->columns, slots[slot].layout->column_count);
  const auto found = std::ranges::find(columns, column, &ColumnInfo::name);
  if (found == columns.end() || found->type != ColumnType::integer)
    refuse(stages.back().name,
           fmt::format("it links '{}', which is no integer column of its output", column));
  slots[slot].links.push_back({label, static_cast<int>(found - columns.begin()), target});
}

size_t Sequence::add_literal(std::span<const std::byte> bytes) {
  if (!bytes.empty()) literals.push_back({constants_bytes, {bytes.begin(), bytes.end()}});
  return std::exchange(constants_bytes, constants_bytes + round_up(bytes.size(), memory_alignment));
}

Size Sequence::raw_bytes() const {
  Size total{sizeof(PackedHeader), sizeof(PackedHeader)};
  for (const Stage& stage : stages) {
    for (const Stage::BankPort& port : stage.banks) total = total + port.banks.size + sizeof(TypeEntry);
  }
  return total;
}

}  // namespace sluice
