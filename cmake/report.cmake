# What `--report` puts into its page.
set(share ${CMAKE_BINARY_DIR}/share/sluice)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/host/report/page ${share}/report SYMBOLIC)

file(GLOB views CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/host/detectors host/detectors/*/views.js)
file(REMOVE_RECURSE ${share}/views)
foreach(view IN LISTS views)
  get_filename_component(detector ${view} DIRECTORY)
  configure_file(host/detectors/${view} ${share}/views/${detector}.js COPYONLY)
endforeach()

find_file(SLUICE_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js DOC "Chart.js 3, for --report" REQUIRED)
find_file(SLUICE_CHART_JS_LICENCE copyright PATH_SUFFIXES share/doc/libjs-chart.js DOC "Its licence" REQUIRED)
configure_file(${SLUICE_CHART_JS} ${share}/chart.js/chart.min.js COPYONLY)
configure_file(${SLUICE_CHART_JS_LICENCE} ${share}/chart.js/licence COPYONLY)
