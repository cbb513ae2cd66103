// Runs once per job, so it is not optimised.
#include "stream/lines/network_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "stream/json_file.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

using Type = nlohmann::json::value_t;

std::vector<float> weights_of(const nlohmann::json& list, const std::string& place) {
  if (expect(list, Type::array, place).empty() || list.size() > Network::most_width)
    refuse(place, fmt::format("expected 1 to {} numbers, found {}", Network::most_width, list.size()));
  std::vector<float> numbers;
  for (const nlohmann::json& one : list) {
    if (!one.is_number() || !(std::abs(one.get<double>()) < 1e30))
      refuse(fmt::format("{}/{}", place, numbers.size()), "expected a number below 1e30");
    numbers.push_back(one.get<float>());
  }
  return numbers;
}

void add_layer(Network& network, const nlohmann::json& holder, const std::string& weights_key,
               const std::string& bias_key, Network::Activation activation, const std::string& place) {
  if (network.layer_count == Network::most_layers)
    refuse(place, fmt::format("a network has at most {} layers", Network::most_layers));
  const std::vector<float> bias =
      weights_of(member(holder, bias_key, Type::array, place), place + "/" + bias_key);
  const nlohmann::json rows = member(holder, weights_key, Type::array, place);
  if (rows.size() != bias.size())
    refuse(place + "/" + weights_key, fmt::format("expected a row for each of the {} biases", bias.size()));
  Network::Layer& layer = network.layers[network.layer_count];
  layer.inputs = network.layer_count > 0 ? network.layers[network.layer_count - 1].outputs : 0;
  layer.outputs = static_cast<int>(bias.size());
  layer.activation = activation;
  std::ranges::copy(bias, layer.bias);
  for (int output = 0; output < layer.outputs; ++output) {
    const std::string row_place = fmt::format("{}/{}/{}", place, weights_key, output);
    const std::vector<float> row = weights_of(rows[output], row_place);
    if (layer.inputs == 0) layer.inputs = static_cast<int>(row.size());
    if (std::ssize(row) != layer.inputs)
      refuse(row_place, fmt::format("expected a weight for each of the {} inputs", layer.inputs));
    for (int input = 0; input < layer.inputs; ++input) layer.weights[input][output] = row[input];
  }
  if (activation == Network::Activation::sort_pairs && layer.outputs % 2 != 0)
    refuse(place, "only an even number of outputs can be sorted in pairs");
  ++network.layer_count;
}

// Its score is made to rise with all of its four inputs but the third.
void read_lhcb_network(Network& network, const nlohmann::json& json, const std::string& root) {
  const auto key = [](int layer, const char* what) {
    return fmt::format("sigmanet.nn.{}.{}", 2 * layer, what);
  };
  for (int layer = 0; json.contains(key(layer, "bias")); ++layer) {
    const bool is_last = !json.contains(key(layer + 1, "bias"));
    add_layer(network, json, key(layer, "weight_orig"), key(layer, "bias"),
              is_last ? Network::Activation::sigmoid : Network::Activation::sort_pairs, root);
  }
  if (network.layers[0].inputs != 4) refuse(root + "/" + key(0, "weight_orig"), "expected rows of 4 weights");
  const float sigma = weights_of(json["sigmanet.sigma"], root + "/sigmanet.sigma")[0];
  for (const int input : {0, 1, 3}) network.shortcut[input] = sigma;
}

void read_own_network(Network& network, const nlohmann::json& json, const std::string& root) {
  check_keys(json, {"version", "description", "layers"}, root);
  check_version(json, 1, root);
  const std::vector<std::string> activations{"none", "relu", "tanh", "sigmoid", "sort_pairs"};
  for (const nlohmann::json& layer : member(json, "layers", Type::array, root)) {
    const std::string place = fmt::format("{}/layers/{}", root, network.layer_count);
    check_keys(expect(layer, Type::object, place), {"weights", "bias", "activation"}, place);
    if (!layer.contains("activation")) refuse(place, "'activation' is missing");
    const std::string name = member(layer, "activation", Type::string, place);
    const auto found = std::ranges::find(activations, name);
    if (found == activations.end()) refuse(place + "/activation", unknown("activation", name, activations));
    add_layer(network, layer, "weights", "bias",
              static_cast<Network::Activation>(found - activations.begin()), place);
  }
}

}  // namespace

NetworkFile parse_network(const std::string& text, const std::string& origin) {
  const nlohmann::json json = expect(parse_json(text, origin), Type::object, origin);
  NetworkFile file;
  std::memset(&file, 0, sizeof file);  // the padding too, since its bytes are hashed
  file.has_fixed_inputs = json.contains("sigmanet.sigma");
  (file.has_fixed_inputs ? read_lhcb_network : read_own_network)(file.network, json, origin + ": ");
  if (file.network.layer_count == 0 || file.network.layers[file.network.layer_count - 1].outputs != 1)
    refuse(origin, "a network ends in a layer with one output");
  return file;
}

}  // namespace sluice
