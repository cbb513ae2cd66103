// Runs once per job, so it is not optimised.
#include "host/monitoring/web_server.h"

#include <civetweb.h>
#include <fmt/format.h>

#include <cstdlib>
#include <optional>

#include "host/io/text/numbers.h"
#include "stream/error.h"

namespace sluice {
namespace {

int rank_on_node() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}) {
    if (const char* rank = std::getenv(name)) return parse_number<uint16_t>(rank).value_or(0);
  }
  return 0;
}

}  // namespace

WebServer::WebServer(const std::string& place, std::map<std::string, Answer> answers)
    : answers_(std::move(answers)), context_(nullptr, mg_stop) {
  const size_t colon = place.rfind(':');
  const bool has_address = colon != std::string::npos;
  const std::string address = has_address ? place.substr(0, colon) : "127.0.0.1";
  const int first = parse_number<uint16_t>(has_address ? place.substr(colon + 1) : place).value_or(0);
  // The server would read a comma as a list of places.
  if (first == 0 || address.empty() || address.find(',') != std::string::npos)
    throw ConfigurationError(
        fmt::format("--metrics: '{}' is not PORT or ADDRESS:PORT, with a port from 1 to 65535", place));
  const std::string own = fmt::format("{}:{}", address, first + rank_on_node());
  mg_callbacks callbacks{};
  callbacks.begin_request = answer;
  std::array<const char*, 7> options{"listening_ports",    own.c_str(), "num_threads", "8",
                                     "request_timeout_ms", "5000",      nullptr};
  mg_init_library(0);
  context_.reset(mg_start(&callbacks, this, options.data()));
  if (context_) return;
  throw ConfigurationError(
      fmt::format("--metrics: cannot listen on {}: the port is in use or not allowed, or the address is not "
                  "this machine's",
                  own));
}

int WebServer::answer(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const auto& answers = static_cast<const WebServer*>(request.user_data)->answers_;
  const auto found = answers.find(request.local_uri != nullptr ? request.local_uri : "");
  const std::string_view method = request.request_method;
  const int status = found == answers.end() ? 404 : (method == "GET" || method == "HEAD" ? 200 : 405);
  if (status != 200) {
    mg_send_http_error(connection, status, "%s", "Sluice serves / and /metrics.");
    return status;
  }
  const std::string body = found->second.make();
  mg_send_http_ok(connection, found->second.type, std::ssize(body));
  if (method == "GET") mg_write(connection, body.data(), body.size());
  return status;
}

}  // namespace sluice
