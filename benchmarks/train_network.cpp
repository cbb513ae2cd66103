// Trains the network of a `combine` line: the signal's own candidates against those of the background.
//
//   train_network SEQUENCE LINE INPUTS SIGNAL.mdf BACKGROUND.mdf >network.json
//
// The line's cuts must end in `network(...) > min_score`, with so many inputs.
#include <fmt/format.h>

#include <fstream>

#include "host/io/scratch_folder.h"
#include "host/io/shipped_files.h"
#include "host/job/job.h"
#include "host/output/table_view.h"
#include "host/simulation/random.h"
#include "host/validation/figures.h"
#include "host/validation/signal_candidates.h"

namespace sluice {
namespace {

struct Example {
  std::vector<double> inputs;
  bool is_signal;
};

// The sequence's lines are copies of one, whose networks each hand one input on as their score.
struct Examples final : Sink {
  void event(const EventResult& result) override {
    const Sequence& sequence = job->engine().sequence();
    SignalCandidates signal(job->detector(), sequence, result);
    const int slot = sequence.lines[0].candidates;
    for (int row = 0; row < result.size(slot); ++row) {
      if (is_signal && !signal.is_signal(slot, row)) continue;
      Example& example = all.emplace_back(Example{{}, is_signal});
      for (const Line& line : sequence.lines) {
        const TableView table(sequence, line.candidates);
        example.inputs.push_back(table.values<float>(result, *table.find("score"))[row]);
      }
    }
  }

  const Job* job = nullptr;
  bool is_signal = false;
  std::vector<Example> all;
};

std::vector<Example> collect(const std::vector<std::string>& arguments) {
  SequenceFile file = load_sequence(arguments[0], {});
  const auto found = std::ranges::find(file.lines, arguments[1], &AlgorithmEntry::name);
  if (found == file.lines.end()) throw ConfigurationError("there is no line " + arguments[1]);
  AlgorithmEntry line = *found;
  file.lines.clear();
  const ScratchFolder folder;
  for (int i = 0, inputs = std::stoi(arguments[2]); i < inputs; ++i) {
    std::vector<int> weights(inputs);
    weights[i] = 1;
    line.name = fmt::format("input{}", i);
    std::ofstream(folder / line.name)
        << fmt::format(R"({{"layers": [{{"weights": [[{}]], "bias": [0], "activation": "none"}}]}})",
                       fmt::join(weights, ","));
    line.parameters["network"] = {(folder / line.name).string(), ""};
    line.parameters["min_score"] = {-1e30, ""};
    file.lines.push_back(line);
  }
  Examples examples;
  for (const bool is_signal : {true, false}) {
    JobOptions options;
    options.inputs = {arguments[is_signal ? 3 : 4]};
    Job job(options, {.keeps_collections = true, .sequence = &file, .keeps_whole_events = true});
    examples.job = &job;
    examples.is_signal = is_signal;
    job.run({&examples});
  }
  return std::move(examples.all);
}

// With what Adam's method remembers of it.
struct Coefficient {
  double value = 0, gradient = 0, mean = 0, square = 1;
};
using Layer = std::vector<std::vector<Coefficient>>;  // by output and input, and then the bias

// Adds one example's share to the gradients of the cross entropy.
void learn(std::vector<Layer>& layers, const Example& example) {
  std::vector<std::vector<double>> values{example.inputs};
  for (const Layer& layer : layers) {
    std::vector<double> outputs;
    for (const std::vector<Coefficient>& row : layer) {
      double sum = row.back().value;
      for (size_t i = 0; i + 1 < row.size(); ++i) sum += row[i].value * values.back()[i];
      outputs.push_back(&layer == &layers.back() ? 1 / (1 + std::exp(-sum)) : std::max(sum, 0.));
    }
    values.push_back(std::move(outputs));
  }
  std::vector errors{values.back()[0] - (example.is_signal ? 1 : 0)};
  for (size_t l = layers.size(); l-- > 0;) {
    std::vector<double> earlier(values[l].size());
    for (size_t o = 0; o < errors.size(); ++o) {
      layers[l][o].back().gradient += errors[o];
      for (size_t i = 0; i < earlier.size(); ++i) {
        layers[l][o][i].gradient += errors[o] * values[l][i];
        earlier[i] += values[l][i] > 0 ? errors[o] * layers[l][o][i].value : 0;
      }
    }
    errors = std::move(earlier);
  }
}

std::vector<Layer> train(const std::vector<Example>& examples) {
  constexpr size_t width = 16;
  constexpr int steps = 40'000, batch = 256;
  constexpr double first_rate = 4e-3, decay = 0.02;
  Random random(1, 0);
  std::vector<Layer> layers;
  for (size_t inputs = examples.at(0).inputs.size(); const size_t outputs : {width, width, size_t{1}}) {
    for (auto& row : layers.emplace_back(outputs, std::vector<Coefficient>(inputs + 1))) {
      for (Coefficient& one : row) one.value = random.normal(0, 1 / std::sqrt(inputs));
    }
    inputs = outputs;
  }
  for (int step = 0; step < steps; ++step) {
    for (int i = 0; i < batch; ++i) learn(layers, examples[random.below(static_cast<int>(examples.size()))]);
    const double rate = first_rate * (steps - step) / steps;
    for (Layer& layer : layers) {
      for (auto& row : layer) {
        for (Coefficient& one : row) {
          one.mean = std::lerp(one.mean, one.gradient, 0.1);
          one.square = std::lerp(one.square, one.gradient * one.gradient, 0.001);
          one.value -= rate * (one.mean / (std::sqrt(one.square) + 1e-8) + decay * one.value);
          one.gradient = 0;
        }
      }
    }
  }
  return layers;
}

void print_trained(std::vector<Example> examples) {
  // It learns from inputs of mean 0 and width 1, and its first layer then takes that scaling over.
  std::vector<Moments> scales(examples.at(0).inputs.size());
  for (const Example& example : examples) {
    for (size_t i = 0; i < scales.size(); ++i) scales[i].add(example.inputs[i]);
  }
  const auto scaled = [&](size_t i, double value) {
    return (value - scales[i].mean().value_or(0)) / (scales[i].width().value_or(0) + 1e-9);
  };
  for (Example& example : examples) {
    for (size_t i = 0; i < scales.size(); ++i) example.inputs[i] = scaled(i, example.inputs[i]);
  }
  std::vector<Layer> layers = train(examples);
  std::vector<std::string> texts;
  for (Layer& layer : layers) {
    std::vector<std::string> rows;
    std::vector<double> biases;
    for (std::vector<Coefficient>& row : layer) {
      std::vector<double> weights(row.size() - 1);
      for (size_t i = 0; i < weights.size(); ++i) {
        const bool is_first = &layer == layers.data();
        weights[i] = row[i].value * (is_first ? scaled(i, 1) - scaled(i, 0) : 1);
        row.back().value += is_first ? row[i].value * scaled(i, 0) : 0;
      }
      rows.push_back(fmt::format("[{:.5g}]", fmt::join(weights, ", ")));
      biases.push_back(row.back().value);
    }
    texts.push_back(fmt::format("  {{ \"activation\": \"{}\", \"bias\": [{:.5g}], \"weights\": [\n    {}] }}",
                                &layer == &layers.back() ? "sigmoid" : "relu", fmt::join(biases, ", "),
                                fmt::join(rows, ",\n    ")));
  }
  fmt::print("{{ \"version\": 1, \"layers\": [\n{}] }}\n", fmt::join(texts, ",\n"));
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) try {
  if (argc != 6)
    throw std::invalid_argument("give a sequence, a line, its number of inputs, a signal and a background");
  sluice::print_trained(sluice::collect({argv + 1, argv + argc}));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "train_network: %s\n", error.what());
  return 1;
}
