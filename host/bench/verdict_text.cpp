// A verdict for the terminal and as Markdown.
// Runs once per job, so it is not optimised.
#include <fmt/format.h>

#include <cctype>

#include "host/bench/verdict.h"

namespace sluice {
namespace {

const char* label_of(Finding::Kind kind) {
  return kind == Finding::Kind::regression  ? "REGRESSION"
         : kind == Finding::Kind::undecided ? "undecided"
                                            : "changed";
}

const char* conclusion_of(const Verdict& verdict) {
  if (verdict.has(Finding::Kind::regression)) return "Regression";
  return verdict.has(Finding::Kind::undecided) ? "No regression found, but some cases are undecided"
                                               : "No regression";
}

// On a busy machine most times may be undecided, so those share a line.
std::vector<Finding> lines_of(const CaseVerdict& verdict) {
  std::vector<Finding> lines;
  for (const Finding& finding : verdict.findings) {
    if (finding.kind == Finding::Kind::undecided && !lines.empty() && lines.back().kind == finding.kind) {
      lines.back().text += fmt::format("; {}: {}", finding.subject, finding.text);
    } else {
      lines.push_back(finding);
    }
  }
  return lines;
}

// Names come from users, and must not become markup.
std::string as_markdown(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>|&#!~$@").find(c) != std::string_view::npos) escaped += '\\';
    escaped += std::iscntrl(static_cast<unsigned char>(c)) != 0 ? ' ' : c;
  }
  return escaped;
}

}  // namespace

std::string Verdict::text() const {
  std::string text = fmt::format("{}\n\n", fmt::join(preamble, "\n"));
  for (const CaseVerdict& one : cases) {
    text += fmt::format("{:<14}", one.name);
    if (one.slowdown) {
      text += fmt::format("{:>9.5g} to {:.5g} events/s, {:+.1f}% in time over {} turn{}", one.rate_before,
                          one.rate_after, 100 * (one.slowdown->estimate - 1), one.turns,
                          one.turns == 1 ? "" : "s");
    } else if (one.findings.empty()) {
      text += " the same physics";
    }
    text += "\n";
    for (const Finding& finding : lines_of(one))
      text += fmt::format("  {:<12}{}: {}\n", label_of(finding.kind), finding.subject, finding.text);
  }
  return fmt::format("{}\n{}.\n", text, conclusion_of(*this));
}

std::string Verdict::markdown() const {
  std::string text = fmt::format("# {}\n\n", conclusion_of(*this)), rates, findings;
  for (const std::string& line : preamble) text += fmt::format("- {}\n", as_markdown(line));
  for (const CaseVerdict& one : cases) {
    if (one.slowdown) {
      rates += fmt::format("| {} | {:.5g} | {:.5g} | {:+.1f}% | {} |\n", as_markdown(one.name),
                           one.rate_before, one.rate_after, 100 * (one.slowdown->estimate - 1), one.turns);
    }
    if (!one.findings.empty()) findings += fmt::format("\n## {}\n\n", as_markdown(one.name));
    for (const Finding& finding : lines_of(one)) {
      findings += fmt::format("- **{}** {}: {}\n", label_of(finding.kind), as_markdown(finding.subject),
                              finding.text);
    }
  }
  if (!rates.empty())
    text += "\n| Case | Old, events/s | New, events/s | Time | Turns |\n|---|---|---|---|---|\n" + rates;
  return text + findings;
}

}  // namespace sluice
