# The wheel. Its module finds ../lib/sluice and ../share/sluice as the command does.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(core NB_SUPPRESS_WARNINGS module.cpp background_job.cpp)
target_link_libraries(core PRIVATE sluice_options)
set_target_properties(core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/native)
# nanobind drops what nothing calls, but a plugin's detector may call any of it.
target_link_options(core PRIVATE LINKER:--gc-keep-exported)

install(TARGETS core DESTINATION sluice/native)
install(TARGETS sluice_command DESTINATION sluice/bin)
install(TARGETS ${core_modules} DESTINATION sluice/lib/sluice)
if(TARGET sluice_mpi)
  install(TARGETS sluice_mpi DESTINATION sluice/lib/sluice)
endif()
sluice_install_data(sluice/share/sluice)
