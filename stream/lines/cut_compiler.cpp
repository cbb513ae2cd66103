// Runs once per job, so it is not optimised.
#include "stream/lines/cut_compiler.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "stream/json_file.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

struct Function {
  const char* name;
  size_t arguments;  // 0 for two or more
  Operation operation;
};

constexpr Function cut_functions[]{
    {"abs", 1, Operation::abs},    {"sqrt", 1, Operation::sqrt},      {"log", 1, Operation::log},
    {"log10", 1, Operation::log},  {"exp", 1, Operation::exp},        {"sin", 1, Operation::sin},
    {"cos", 1, Operation::cos},    {"acos", 1, Operation::atan2},     {"atan2", 2, Operation::atan2},
    {"hypot", 2, Operation::sqrt}, {"pow", 2, Operation::exp},        {"min", 0, Operation::min},
    {"max", 0, Operation::max},    {"network", 0, Operation::network}};

constexpr std::pair<std::string_view, double> cut_units[]{
    {"MeV", 1}, {"GeV", 1e3}, {"mm", 1}, {"um", 1e-3}, {"cm", 10}, {"fs", 1e-3}, {"ps", 1}, {"mrad", 1e-3}};

constexpr std::pair<std::string_view, Operation> cut_operators[]{
    {"+", Operation::add},    {"-", Operation::subtract}, {"*", Operation::multiply},
    {"/", Operation::divide}, {"<", Operation::less},     {"<=", Operation::less_or_equal},
    {"==", Operation::equal}, {"!=", Operation::unequal}, {"&&", Operation::both},
    {"||", Operation::either}};

int column_called(const Layout& layout, std::string_view name) {
  for (int c = 0; c < layout.column_count; ++c) {
    if (layout.columns[c].name == name) return c;
  }
  return -1;
}

}  // namespace

CutCompiler::CutCompiler(Sequence& sequence, const AlgorithmEntry& entry, Cuts& cuts)
    : sequence_(sequence), stage_(sequence.stages.back()), entry_(entry), cuts_(cuts) {
  cuts.values = 2;
}

UserText CutCompiler::text(const char* name, const char* meaning) {
  const auto given = entry_.parameters.find(name);
  const Setting setting =
      given != entry_.parameters.end() ? given->second : Setting{"", entry_.place + "/parameters/" + name};
  if (!std::holds_alternative<std::string>(setting.value)) refuse(setting.place, "expected text");
  stage_.parameters.push_back(
      {.name = name, .unit = "", .meaning = meaning, .text = std::get<std::string>(setting.value)});
  return {std::get<std::string>(setting.value), setting.place};
}

std::vector<Expression> CutCompiler::read_cuts(const char* meaning) {
  stage_.names_parameters = true;
  text_ = text("cuts", meaning);
  const UserText file = text("network", "The JSON file behind the function `network` in the cuts.");
  if (!file.text.empty()) load_network(file);
  return parse_cuts(text_);
}

void CutCompiler::load_network(const UserText& name) {
  const std::filesystem::path shipped =
      default_module_folder() / "../../share/sluice/configuration" / name.text;
  std::filesystem::path file = entry_.parameters.at("network").folder / name.text;
  std::error_code missing;
  if (!exists(file, missing) && exists(shipped, missing)) {
    file = shipped;
  } else {
    // So that an output's configuration finds it from anywhere.
    stage_.parameters.back().text = absolute(file).lexically_normal();
  }
  if (!exists(file, missing)) refuse(name.place, fmt::format("there is no file {}", file.string()));
  network_ = parse_network(read_json_text(file), file);
  sequence_.files.push_back(file);
}

int CutCompiler::source(int slot) {
  if (const auto known = std::ranges::find(sources_, slot); known != sources_.end())
    return static_cast<int>(known - sources_.begin());
  if (sources_.size() == Cuts::most_sources)
    refuse(text_.place, fmt::format("cuts read at most {} collections", Cuts::most_sources));
  sequence_.attach(cuts_.sources[sources_.size()], slot);
  if (std::ranges::count(stage_.inputs, slot, &Stage::InputPort::slot) == 0)
    stage_.inputs.push_back({"", sequence_.slots[slot].layout, slot});
  sources_.push_back(slot);
  return static_cast<int>(sources_.size()) - 1;
}

bool CutCompiler::is_parameter(const std::string& name) const {
  return entry_.parameters.contains(name) ||
         std::ranges::count(cut_units, name, &std::pair<std::string_view, double>::first) > 0;
}

int CutCompiler::fresh_place(size_t at) {
  if (cuts_.values == Cuts::most_values) text_.refuse(at, "these cuts hold too many values at once");
  return cuts_.values++;
}

int CutCompiler::place_for(size_t at) {
  const auto idle = std::ranges::find_if(is_taken_, [](const auto& place) { return !place.second; });
  const int place = idle != is_taken_.end() ? idle->first : fresh_place(at);
  is_taken_[place] = true;
  return place;
}

// Uses `a` and `b` up.
CutCompiler::Value CutCompiler::emit(Operation operation, Value::Type type, Value a, Value b, size_t at) {
  Instruction made{operation, 0, Instruction::literal, Instruction::literal, 0};
  // A constant is rounded as the columns are, so that a value copied from a dump equals itself.
  const auto bits_of = [&](double constant) {
    if (operation == Operation::whole_order) return static_cast<int32_t>(constant);
    if (!(std::abs(constant) < 3e38)) text_.refuse(at, "this is no finite number");
    return std::bit_cast<int32_t>(static_cast<float>(constant));
  };
  if (a.place < 0 && b.place < 0 && a.constant != b.constant) {
    a.place = place_for(at);
    code_.push_back(
        {Operation::constant, static_cast<uint8_t>(a.place), made.a, made.b, bits_of(a.constant)});
  }
  for (const auto& [value, field] : {std::pair(a, &made.a), std::pair(b, &made.b)}) {
    if (value.place < 0) made.operand = bits_of(value.constant);
    if (value.place >= 0) *field = value.place;
    if (is_taken_.contains(value.place)) is_taken_[value.place] = false;
  }
  made.to = place_for(at);
  code_.push_back(made);
  return {type, made.to};
}

CutCompiler::Value CutCompiler::emit(Operation operation, Value a, Value b, size_t at) {
  const bool is_same = a.place >= 0 && a.place == b.place;
  a = as_real(a, at);
  b = is_same ? a : as_real(b, at);
  if (a.place < 0 && b.place < 0) {
    if (operation == Operation::add) return {a.type, -1, a.constant + b.constant};
    if (operation == Operation::subtract) return {a.type, -1, a.constant - b.constant};
    if (operation == Operation::multiply) return {a.type, -1, a.constant * b.constant};
    if (operation == Operation::divide) return {a.type, -1, a.constant / b.constant};
  }
  const bool is_condition = operation >= Operation::less && operation <= Operation::either;
  return emit(operation, is_condition ? Value::Type::condition : Value::Type::real, a, b, at);
}

CutCompiler::Value CutCompiler::as_real(Value value, size_t at) {
  return value.type == Value::Type::whole ? emit(Operation::to_real, Value::Type::real, value, value, at)
                                          : value;
}

// NOLINTBEGIN(misc-no-recursion): the parser limits the tree
CutCompiler::Value CutCompiler::as_condition(const Expression& expression) {
  const Value value = evaluate(expression);
  if (value.type == Value::Type::real)
    text_.refuse(expression.at, "expected a condition: compare this by one of <, <=, >, >=, == and !=");
  if (value.type == Value::Type::condition) return value;
  return emit(Operation::unequal, value, {Value::Type::real, -1, 0}, expression.at);
}

std::optional<CutCompiler::Value> CutCompiler::constant_named(const Expression& name) {
  const auto given = entry_.parameters.find(name.word);
  if (given == entry_.parameters.end()) {
    for (const auto& [unit, size] : cut_units) {
      if (unit == name.word) return Value{Value::Type::real, -1, size};
    }
    return std::nullopt;
  }
  const auto* number = std::get_if<double>(&given->second.value);
  if (number == nullptr || !(std::abs(*number) < 1e38))
    refuse(given->second.place, "the cuts name this parameter, so it must be a number");
  if (column_called(*sequence_.slots[scope_.slot].layout, name.word) >= 0)
    text_.refuse(name.at, "this is both a column and a parameter; rename the parameter");
  if (std::ranges::count(stage_.parameters, name.word, &ParameterInfo::name) == 0)
    stage_.parameters.push_back(
        {name.word, "", "A number in the cuts.", false, *number, *number, {-1e38, 1e38}});
  return Value{Value::Type::real, -1, *number};
}

// Without a row, it is the scope's own.
CutCompiler::Value CutCompiler::load(int slot, std::optional<Value> row, int column, size_t at) {
  const Layout& layout = *sequence_.slots[slot].layout;
  const ColumnType type = layout.columns[column].type;
  const Value::Type kind = type == ColumnType::real ? Value::Type::real : Value::Type::whole;
  if (!row && scope_.value_of != nullptr) {
    if (scope_.value_of[column] == 0) scope_.value_of[column] = fresh_place(at);
    return {kind, scope_.value_of[column]};
  }
  const Value from = row.value_or(Value{Value::Type::whole, 0});
  const Value loaded = emit(type == ColumnType::real      ? Operation::real_column
                            : type == ColumnType::integer ? Operation::whole_column
                                                          : Operation::hit_count,
                            kind, from, from, at);
  code_.back().b = source(slot);
  for (int c = 0; c < column; ++c) code_.back().operand += static_cast<int>(width(layout.columns[c].type));
  return loaded;
}

CutCompiler::Value CutCompiler::column(const Expression& name) {
  int slot = scope_.slot;
  std::optional<Value> row;
  for (size_t begin = name.word.starts_with('.') ? 1 : 0;;) {
    const size_t dot = name.word.find('.', begin);
    const std::string part = name.word.substr(begin, dot - begin);
    const Slot& of = sequence_.slots[slot];
    std::vector<std::string> valid;
    if (dot == std::string::npos) {
      if (const int c = column_called(*of.layout, part); c >= 0) return load(slot, row, c, name.at);
      valid = names_of(std::span(of.layout->columns, of.layout->column_count));
      for (const auto& [parameter, setting] : entry_.parameters) {
        if (!row && std::holds_alternative<double>(setting.value)) valid.push_back(parameter);
      }
      text_.refuse(name.at, unknown(fmt::format("column of {}", of.layout->name), part, valid));
    }
    const auto link = std::ranges::find(of.links, part, &Slot::Link::label);
    if (link == of.links.end()) {
      std::ranges::transform(of.links, std::back_inserter(valid), &Slot::Link::label);
      text_.refuse(name.at, unknown("daughter", part, valid));
    }
    row = load(slot, row, link->column, name.at);
    slot = link->slot;
    begin = dot + 1;
  }
}

// A float cannot tell two hits' names apart, so whole numbers are compared as such.
CutCompiler::Value CutCompiler::compare(Operation operation, const Expression& call) {
  const Value a = evaluate(call.arguments[0]), b = evaluate(call.arguments[1]);
  const auto is_whole = [](Value value) {
    return value.type == Value::Type::whole ||
           (value.place < 0 && value.constant == std::floor(value.constant) && value.constant >= INT32_MIN &&
            value.constant <= INT32_MAX);
  };
  const auto is_small = [](Value value) { return value.place < 0 && std::abs(value.constant) < 1e6; };
  if (!is_whole(a) || !is_whole(b) || is_small(a) || is_small(b)) return emit(operation, a, b, call.at);
  return emit(operation, emit(Operation::whole_order, Value::Type::real, a, b, call.at),
              {Value::Type::real, -1, 0}, call.at);
}

CutCompiler::Value CutCompiler::power(const Expression& call) {
  const size_t at = call.at;
  const Value base = as_real(evaluate(call.arguments[0]), at);
  const Value exponent = as_real(evaluate(call.arguments[1]), at);
  if (base.place < 0 && exponent.place < 0)
    return {base.type, -1, std::pow(base.constant, exponent.constant)};
  if (exponent.place >= 0 || exponent.constant != std::floor(exponent.constant) ||
      std::abs(exponent.constant) > 16) {
    const Value product = emit(Operation::multiply, emit(Operation::log, base, base, at), exponent, at);
    return emit(Operation::exp, product, product, at);
  }
  // By products, which are exact to rounding and take a negative base.
  const bool is_passing = is_taken_.erase(base.place) > 0;
  Value result{Value::Type::real, -1, 1};
  for (int left = std::abs(static_cast<int>(exponent.constant)); left > 0; --left)
    result = emit(Operation::multiply, result, base, at);
  if (is_passing) is_taken_[base.place] = false;
  return exponent.constant < 0 ? emit(Operation::divide, {Value::Type::real, -1, 1}, result, at) : result;
}

CutCompiler::Value CutCompiler::network(const Expression& call) {
  if (!network_) text_.refuse(call.at, "name the network's file in the parameter \"network\"");
  const int inputs = network_->network.layers[0].inputs;
  if (std::ssize(call.arguments) < inputs ||
      (std::ssize(call.arguments) > inputs && !network_->has_fixed_inputs))
    text_.refuse(call.at, fmt::format("the network takes {} inputs, not {}", inputs, call.arguments.size()));
  std::vector<Value> values;
  values.reserve(call.arguments.size());
  for (const Expression& argument : call.arguments) values.push_back(as_real(evaluate(argument), call.at));
  for (int i = 0; i < std::ssize(values); ++i) {
    const Value held =
        values[i].place < 0 ? emit(Operation::constant, values[i], values[i], call.at) : values[i];
    if (i < inputs)
      code_.push_back(
          {Operation::network_input, 0, static_cast<uint8_t>(held.place), Instruction::literal, i});
    if (is_taken_.contains(held.place)) is_taken_[held.place] = false;
  }
  uses_network_ = true;
  return emit(Operation::network, {Value::Type::real, -1}, {Value::Type::real, -1}, call.at);
}

CutCompiler::Value CutCompiler::function(const Expression& call) {
  const auto* found = std::ranges::find(cut_functions, call.word, &Function::name);
  if (found == std::end(cut_functions))
    text_.refuse(call.at, unknown("function", call.word, names_of(cut_functions)));
  if (call.calls("network")) return network(call);
  if (found->arguments > 0 ? call.arguments.size() != found->arguments : call.arguments.size() < 2) {
    text_.refuse(call.at, fmt::format("{} takes {}", call.word,
                                      found->arguments == 1   ? "one argument"
                                      : found->arguments == 2 ? "two arguments"
                                                              : "two arguments or more"));
  }
  if (call.calls("pow")) return power(call);
  const size_t at = call.at;
  const auto of_one = [&](Operation operation, Value a) { return emit(operation, a, a, at); };
  Value result = evaluate(call.arguments[0]);
  if (call.calls("abs") && result.type == Value::Type::whole)
    return emit(Operation::whole_abs, result.type, result, result, at);
  if (call.calls("log10"))
    return emit(Operation::multiply, of_one(Operation::log, result),
                {Value::Type::real, -1, 1 / std::log(10)}, at);
  if (call.calls("hypot")) {
    result = of_one(Operation::multiply, result);
    return of_one(Operation::sqrt,
                  emit(Operation::add, result, of_one(Operation::multiply, evaluate(call.arguments[1])), at));
  }
  if (call.calls("acos")) {
    const Value cosine = as_real(result, at);
    const bool is_passing = is_taken_.erase(cosine.place) > 0;
    const Value below = emit(Operation::subtract, {Value::Type::real, -1, 1}, cosine, at);
    const Value above = emit(Operation::add, {Value::Type::real, -1, 1}, cosine, at);
    const Value sine = of_one(Operation::sqrt, emit(Operation::multiply, below, above, at));
    if (is_passing) is_taken_[cosine.place] = true;
    return emit(Operation::atan2, sine, cosine, at);
  }
  if (call.arguments.size() == 1) return of_one(found->operation, result);
  for (const Expression& next : std::span(call.arguments).subspan(1))
    result = emit(found->operation, result, evaluate(next), at);
  return result;
}

CutCompiler::Value CutCompiler::evaluate(const Expression& expression) {
  const size_t at = expression.at;
  if (expression.kind == Expression::Kind::number) return {Value::Type::real, -1, expression.value};
  if (expression.kind == Expression::Kind::name) {
    const std::optional<Value> constant = constant_named(expression);
    return constant ? *constant : column(expression);
  }
  const std::vector<Expression>& of = expression.arguments;
  if (expression.calls("negative") && of.size() == 1)
    return emit(Operation::multiply, {Value::Type::real, -1, -1}, evaluate(of[0]), at);
  if (expression.calls("!"))
    return emit(Operation::equal, as_condition(of[0]), {Value::Type::real, -1, 0}, at);
  for (const auto& [sign, operation] : cut_operators) {
    if (sign != expression.word) continue;
    if (operation >= Operation::less && operation <= Operation::unequal)
      return compare(operation, expression);
    const auto operand = [&](int i) {
      return operation >= Operation::both ? as_condition(of[i]) : evaluate(of[i]);
    };
    const Value left = operand(0);
    return emit(operation, left, operand(1), at);
  }
  return function(expression);
}
// NOLINTEND(misc-no-recursion)

Range CutCompiler::compile(std::span<const Expression> conditions, Scope scope) {
  scope_ = scope;
  const auto begin = static_cast<int32_t>(code_.size());
  for (const Expression& condition : conditions) {
    is_taken_[as_condition(condition).place] = false;
    code_.back().to = Instruction::must_hold;
  }
  return {begin, static_cast<int32_t>(code_.size())};
}

Range CutCompiler::compile_value(const Expression& number, Scope scope) {
  scope_ = scope;
  const auto begin = static_cast<int32_t>(code_.size());
  const Value value = as_real(evaluate(number), number.at);
  is_taken_[emit(Operation::constant, value, value, number.at).place] = false;
  code_.back().to = 1;
  return {begin, static_cast<int32_t>(code_.size())};
}

void CutCompiler::finish() {
  cuts_.code.offset = sequence_.add_literal(std::as_bytes(std::span(code_)));
  if (!network_) return;
  if (!uses_network_) refuse(entry_.parameters.at("network").place, "the cuts do not call network(...)");
  const Network& network = network_->network;
  for (const Network::Layer& layer : std::span(network.layers, network.layer_count))
    cuts_.network_width = std::max({cuts_.network_width, (layer.inputs + 3) & ~3, (layer.outputs + 3) & ~3});
  cuts_.network.offset = sequence_.add_literal(std::as_bytes(std::span(&network, 1)));
}

}  // namespace sluice
