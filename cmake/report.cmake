# What `--report` puts into its page. Without Chart.js, all but that option works.
set(share ${CMAKE_BINARY_DIR}/share/sluice)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/host/report/page ${share}/report SYMBOLIC)

find_file(SLUICE_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js DOC "Chart.js 3, for --report")
find_file(SLUICE_CHART_JS_LICENCE copyright PATH_SUFFIXES share/doc/libjs-chart.js DOC "Its licence")
if(SLUICE_CHART_JS AND SLUICE_CHART_JS_LICENCE)
  configure_file(${SLUICE_CHART_JS} ${share}/chart.js/chart.min.js COPYONLY)
  configure_file(${SLUICE_CHART_JS_LICENCE} ${share}/chart.js/licence COPYONLY)
else()
  message(STATUS "Chart.js (libjs-chart.js) was not found, so --report will be refused")
endif()
