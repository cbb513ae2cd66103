#include "host/output/tables.h"

#include "host/validation/candidate_truth.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

template <class T>
Tables::Column column_of(const std::string& name, const std::string& unit = "") {
  return {name, unit, std::vector<T>()};
}

template <class T>
std::vector<T>& values_in(Tables::Column& column) {
  return std::get<std::vector<T>>(column.values);
}

Tables::Table framed(const std::string& name, std::vector<Tables::Column> columns) {
  columns.insert(columns.begin(), column_of<int64_t>("event"));
  columns.insert(columns.end(), {column_of<int64_t>("run"), column_of<uint64_t>("event_number")});
  return {name, std::move(columns)};
}

void frame(Tables::Table& table, size_t rows, const EventResult& result) {
  const auto repeat = [&]<class T>(Tables::Column& column, T value) {
    values_in<T>(column).insert(values_in<T>(column).end(), rows, value);
  };
  repeat(table.columns.front(), static_cast<int64_t>(result.position));
  repeat(table.columns.end()[-2], int64_t{result.raw.run});
  repeat(table.columns.back(), result.number());
}

// These call visit(name, unit, value) for each column of a row.
template <class Visit>
void for_each_column(const EventTruth::Particle& p, Visit visit) {
  visit("pdg", "", p.pdg), visit("charge", "", p.charge), visit("p", "MeV", p.p), visit("pt", "MeV", p.pt);
  visit("eta", "", p.eta), visit("phi", "rad", p.phi), visit("x", "mm", p.x), visit("y", "mm", p.y),
      visit("z", "mm", p.z);
  visit("key", "", p.key), visit("mother_key", "", p.mother_key), visit("mother_pdg", "", p.mother_pdg);
  visit("ancestor_key", "", p.ancestor_key), visit("ancestor_pdg", "", p.ancestor_pdg);
  visit("is_long", "", p.is_long), visit("from_signal", "", p.from_signal);
}
template <class Visit>
void for_each_column(const EventTruth::Vertex& v, Visit visit) {
  visit("x", "mm", v.x), visit("y", "mm", v.y), visit("z", "mm", v.z);
}
template <class Visit>
void for_each_column(const RowTruth& m, Visit visit) {
  visit("true_particle", "", m.particle), visit("true_pdg", "", m.pdg), visit("is_signal", "", m.is_signal);
}

template <class Row>
std::vector<Tables::Column> columns_of() {
  std::vector<Tables::Column> columns;
  for_each_column(Row{}, [&]<class T>(const char* name, const char* unit, T /*value*/) {
    columns.push_back(column_of<T>(name, unit));
  });
  return columns;
}

template <class Row>
void append_row(Tables::Column* column, const Row& row) {
  for_each_column(row, [&]<class T>(const char* /*name*/, const char* /*unit*/, T value) {
    values_in<T>(*column++).push_back(value);
  });
}

void append_column(Tables::Column& to, const TableView& view, const TableView::Column& from,
                   const EventResult& result) {
  const auto append = [&]<class T>(std::span<const T> values) {
    values_in<T>(to).insert(values_in<T>(to).end(), values.begin(), values.end());
  };
  if (from.list < 0) return view.visit(result, from, append);
  TableView::visit_listed(result, from, [&](auto names) {
    for (const Range range : view.values<Range>(result, from)) {
      append(names.subspan(range.begin, range.size()));
      to.offsets.push_back(to.offsets.back() + range.size());
    }
  });
}

}  // namespace

Tables::Tables(const Sequence& sequence, const std::vector<std::string>& only, const Detector* truth,
               std::function<void(const std::string&)> on_damage)
    : events(framed("events", {column_of<int32_t>("kept"), column_of<int32_t>("flagged")})),
      sequence_(sequence),
      on_damage_(std::move(on_damage)),
      is_matched_(sequence.slots.size()) {
  using enum Source::Kind;
  if (truth != nullptr) readers_ = truth->truth(sequence);
  if (truth != nullptr && readers_.empty())
    throw ConfigurationError("--with-truth: this detector has no truth");
  for (const TruthReader& reader : readers_) {
    for (const int slot : reader.slots) is_matched_[slot] = true;
  }
  // A link leads to an earlier slot.
  for (size_t slot = 0; slot < is_matched_.size(); ++slot) {
    for (const Slot::Link& link : sequence.slots[slot].links)
      is_matched_[slot] = is_matched_[slot] || is_matched_[link.slot];
  }
  for (const TableView& view : tables_of(sequence)) add(view.name, {collection, view});
  std::vector<Column> passes;
  for (const Line& one : sequence.lines) {
    add("line." + one.name, one.candidates < 0 ? Source{line, {}, passes.size()}
                                               : Source{collection, TableView(sequence, one.candidates)});
    passes.push_back(column_of<int32_t>(one.name));
  }
  if (!passes.empty()) add("decisions", {decisions}, passes);
  if (truth != nullptr) add("true_particles", {particles}, columns_of<EventTruth::Particle>());
  if (truth != nullptr) add("true_vertices", {vertices}, columns_of<EventTruth::Vertex>());
  add("flagged", {flagged}, {column_of<std::string>("cause"), column_of<std::string>("reason")});
  if (!only.empty()) choose(only);
}

void Tables::add(const std::string& name, Source source, std::vector<Column> columns) {
  if (source.view) {
    for (const TableView::Column& one : source.view->columns) {
      const ColumnType type = one.list >= 0 ? one.listed : one.type;
      columns.push_back(type == ColumnType::real
                            ? column_of<float>(one.name, one.unit)
                            : (type == ColumnType::integer ? column_of<int32_t>(one.name, one.unit)
                                                           : column_of<Range>(one.name)));
      if (one.list >= 0) columns.back().offsets.push_back(0);
    }
    source.is_matched = is_matched_[source.view->slot];
  }
  if (source.is_matched) std::ranges::copy(columns_of<RowTruth>(), std::back_inserter(columns));
  tables.push_back(framed(name, std::move(columns)));
  sources_.push_back(std::move(source));
}

void Tables::choose(const std::vector<std::string>& only) {
  const std::vector<std::string> names = names_of(tables);
  std::vector<bool> is_chosen(tables.size());
  for (const std::string& name : only) {
    auto found = std::ranges::find(names, name);
    if (found == names.end()) found = std::ranges::find(names, "line." + name);
    if (found == names.end()) throw ConfigurationError("--only: " + unknown("table", name, names));
    is_chosen[found - names.begin()] = true;
  }
  for (ptrdiff_t t = std::ssize(tables) - 1; t >= 0; --t) {
    if (is_chosen[t] || sources_[t].kind >= Source::Kind::flagged) continue;
    tables.erase(tables.begin() + t);
    sources_.erase(sources_.begin() + t);
  }
}

std::vector<int> Tables::slots() const {
  std::vector<int> slots{-1};  // since none would mean all
  for (const Source& source : sources_) {
    if (!source.view) continue;
    for (const TableView::Column& column : source.view->columns)
      slots.insert(slots.end(), {column.slot, column.list});
  }
  return slots;
}

void Tables::read_truth(const EventResult& result) {
  truth_ = {};
  bool has_any = false;
  try {
    for (const TruthReader& reader : readers_) has_any = reader.read(result, truth_) || has_any;
  } catch (const std::runtime_error& error) {
    truth_ = {};
    const std::string fault =
        fmt::format("event {}: its truth is left out: {}", result.position, error.what());
    if (!on_damage_) throw std::runtime_error(fault);
    return on_damage_(fault);
  }
  if (!has_any && was_reconstructed(result) && !result.raw.banks.empty())
    throw ConfigurationError(
        fmt::format("event {} of the input has no truth, which --with-truth needs", result.position));
}

size_t Tables::fill(Table& table, const Source& source, const EventResult& result) const {
  Column* column = &table.columns[1];
  if (source.view) {
    const TableView& view = *source.view;
    for (const TableView::Column& from : view.columns) append_column(*column++, view, from, result);
    for (int row = 0; source.is_matched && row < view.rows(result); ++row)
      append_row(column, truth_of_row(sequence_, result, truth_, view.slot, row));
    return view.rows(result);
  }
  const auto append_all = [&](const auto& rows) {
    for (const auto& row : rows) append_row(column, row);
    return rows.size();
  };
  switch (source.kind) {
    case Source::Kind::line:
      return result.decision.fired[source.line] ? 1 : 0;
    case Source::Kind::decisions:
      for (size_t l = 0; l < sequence_.lines.size(); ++l)
        values_in<int32_t>(column[l]).push_back(result.decision.passed[l] ? 1 : 0);
      return 1;
    case Source::Kind::flagged:
      if (!result.flag) return 0;
      values_in<std::string>(column[0]).emplace_back(name_of(result.flag.cause));
      values_in<std::string>(column[1]).push_back(sequence_.explain(result.flag));
      return 1;
    default:
      return source.kind == Source::Kind::particles ? append_all(truth_.particles)
                                                    : append_all(truth_.vertices);
  }
}

void Tables::event(const EventResult& result) {
  if (!readers_.empty()) read_truth(result);
  values_in<int32_t>(events.columns[1]).push_back(result.decision.is_kept ? 1 : 0);
  values_in<int32_t>(events.columns[2]).push_back(result.flag ? 1 : 0);
  frame(events, 1, result);
  for (size_t t = 0; t < tables.size(); ++t) frame(tables[t], fill(tables[t], sources_[t], result), result);
}

void Tables::clear() {
  const auto empty = [](Table& table) {
    for (Column& column : table.columns) {
      std::visit([](auto& values) { values.clear(); }, column.values);
      if (!column.offsets.empty()) column.offsets.erase(column.offsets.begin() + 1, column.offsets.end());
    }
  };
  empty(events);
  std::ranges::for_each(tables, empty);
}

}  // namespace sluice
