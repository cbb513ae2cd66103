// The algorithms and their parameters, in the forms that are generated from their declarations.
#pragma once

#include <string>

#include "stream/sequence.h"

namespace sluice {

std::string catalogue_text(const Sequence& algorithms);
std::string catalogue_markdown(const Sequence& algorithms);
// A JSON Schema for sequence files.
std::string catalogue_schema(const Sequence& algorithms, const std::vector<std::string>& detectors);

}  // namespace sluice
