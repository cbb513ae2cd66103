# Only the fuzz preset can link it. In the others it tells clang-tidy how main.cpp is compiled.
add_executable(sluice_fuzz EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(sluice_fuzz PRIVATE sluice::host)
set_target_properties(sluice_fuzz PROPERTIES UNITY_BUILD OFF)

if(SLUICE_SANITIZE MATCHES fuzzer)
  add_dependencies(sluice_fuzz sluice_modules)
  target_sources(sluice_fuzz PRIVATE targets.cpp)
  target_link_options(sluice_fuzz PRIVATE -fsanitize=fuzzer)
  # Tracing their comparisons would slow the kernels severalfold, and they look for no magic numbers.
  foreach(module IN LISTS core_modules)
    target_compile_options(${module} PRIVATE -fno-sanitize-coverage=trace-cmp)
  endforeach()
endif()
