// Runs once per job, so it is not optimised.
#include "stream/lines/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

namespace sluice {
namespace {

bool is_of_a_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_figure(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

// NOLINTBEGIN(misc-no-recursion): the depth and the number of terms are limited
class CutReader {
 public:
  explicit CutReader(const UserText& cuts) : source_(cuts), text_(cuts.text) {}

  std::vector<Expression> conditions() {
    std::vector<Expression> all;
    if (is_done()) return all;
    do {
      add_conditions(either(), all);
    } while (skip(","));
    if (is_done()) return all;
    if (is_of_a_word(text_[at_]))
      source_.refuse(at_, "expected an operator or the end; a unit is written as in '2 * GeV'");
    source_.refuse(at_, text_[at_] == '=' ? "expected one of <, <=, >, >=, == and !="
                                          : "expected an operator, such as '&&' or '||', or the end");
  }

 private:
  static constexpr int most_terms = 400, most_depth = 50;
  using Words = std::initializer_list<std::string_view>;

  static void add_conditions(Expression cut, std::vector<Expression>& all) {
    if (!cut.calls("&&")) return all.push_back(std::move(cut));
    for (Expression& part : cut.arguments) add_conditions(std::move(part), all);
  }

  bool is_done() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    return at_ == text_.size();
  }
  [[nodiscard]] char ahead(size_t more) const { return at_ + more < text_.size() ? text_[at_ + more] : '\0'; }

  bool skip(std::string_view word) {
    if (is_done() || !text_.substr(at_).starts_with(word)) return false;
    if (is_of_a_word(word[0]) && is_of_a_word(ahead(word.size()))) return false;
    at_ += word.size();
    return true;
  }
  // Empty if none of them is next.
  std::string skip_any(Words words) {
    const auto* found = std::ranges::find_if(words, [&](std::string_view word) { return skip(word); });
    return found != words.end() ? std::string(*found) : "";
  }

  static Expression call(const std::string& word, Expression a, std::optional<Expression> b = {}) {
    Expression made{Expression::Kind::call, a.at, word};
    made.arguments.push_back(std::move(a));
    if (b) made.arguments.push_back(std::move(*b));
    if (word[0] == '>') {
      made.word[0] = '<';
      std::swap(made.arguments[0], made.arguments[1]);
    }
    return made;
  }

  Expression either() {
    Expression left = both();
    while (!skip_any({"||", "or", "OR"}).empty()) left = call("||", std::move(left), both());
    return left;
  }
  Expression both() {
    Expression left = denial();
    while (!skip_any({"&&", "and", "AND"}).empty()) left = call("&&", std::move(left), denial());
    return left;
  }
  Expression denial() { return skip_any({"not", "NOT"}).empty() ? comparison() : call("!", comparison()); }

  // A chain, as in 400 < mass < 600, means both.
  Expression comparison() {
    Expression left = sum();
    std::optional<Expression> chain;
    int middle_terms = 0;
    for (std::string sign; !(sign = skip_any({"<=", ">=", "==", "!=", "<", ">"})).empty();) {
      count_terms(middle_terms);  // they are held twice
      const int before = terms_;
      Expression right = sum();
      middle_terms = terms_ - before;
      Expression link = call(sign, std::exchange(left, right), right);
      chain = chain ? call("&&", std::move(*chain), std::move(link)) : std::move(link);
    }
    return chain ? std::move(*chain) : std::move(left);
  }
  Expression sum() {
    Expression left = product();
    for (std::string sign; !(sign = skip_any({"+", "-"})).empty();)
      left = call(sign, std::move(left), product());
    return left;
  }
  Expression product() {
    Expression left = factor();
    for (std::string sign; !(sign = skip_any({"*", "/"})).empty();)
      left = call(sign, std::move(left), factor());
    return left;
  }

  void count_terms(int more) {
    terms_ += more;
    if (terms_ > most_terms) source_.refuse(at_, fmt::format("cuts have at most {} terms", most_terms));
  }

  Expression factor() {
    count_terms(1);
    if (++depth_ > most_depth) source_.refuse(at_, fmt::format("cuts nest at most {} deep", most_depth));
    const std::string sign = skip_any({"+", "-", "!"});
    Expression made = sign.empty() ? term() : factor();
    if (sign == "-" || sign == "!") made = call(sign == "-" ? "negative" : "!", std::move(made));
    if (sign.empty() && !skip_any({"^", "**"}).empty()) made = call("pow", std::move(made), factor());
    --depth_;
    return made;
  }

  Expression term() {
    if (skip("(")) {
      Expression inner = either();
      if (!skip(")")) source_.refuse(at_, "expected ')'");
      return inner;
    }
    if (is_figure(ahead(0)) || (ahead(0) == '.' && is_figure(ahead(1)))) return number();
    Expression made = name();
    if (!skip("(")) return made;
    made.kind = Expression::Kind::call;
    do {
      made.arguments.push_back(either());
    } while (skip(","));
    if (!skip(")")) source_.refuse(at_, "expected ',' or ')'");
    return made;
  }

  Expression number() {
    Expression made{Expression::Kind::number, at_};
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), made.value);
    if (error != std::errc() || !(made.value < 1e38)) source_.refuse(at_, "expected a number below 1e38");
    at_ = end - text_.data();
    return made;
  }

  // With its dots. K-.pt is read as Kminus.pt, and J/psi as Jpsi.
  Expression name() {
    if (!is_of_a_word(ahead(0))) source_.refuse(at_, "expected a number or a column, as in 'pt > 500'");
    Expression made{Expression::Kind::name, at_};
    for (;; ++at_) {
      if (made.word.ends_with('J') && text_.substr(at_).starts_with("/psi")) continue;
      const bool is_signed = (ahead(0) == '+' || ahead(0) == '-') && ahead(1) == '.' &&
                             is_of_a_word(ahead(2)) && !is_figure(ahead(2));
      if (!is_signed && !is_of_a_word(ahead(0)) && ahead(0) != '.') return made;
      made.word += is_signed ? (ahead(0) == '+' ? "plus" : "minus") : std::string(1, ahead(0));
    }
  }

  const UserText& source_;
  std::string_view text_;
  size_t at_ = 0;
  int terms_ = 0, depth_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<Expression> parse_cuts(const UserText& cuts) { return CutReader(cuts).conditions(); }

}  // namespace sluice
