# `cmake --install` and CPack. The executable looks for ../lib/sluice and ../share/sluice, so the folders are fixed
# rather than those of GNUInstallDirs, and the prefix can be moved.

install(TARGETS sluice_command DESTINATION bin)
install(TARGETS ${core_modules} DESTINATION lib/sluice)
if(TARGET sluice_mpi)
  install(TARGETS sluice_mpi DESTINATION lib/sluice)
endif()

sluice_install_data(share/sluice)
install(DIRECTORY input examples DESTINATION share/sluice PATTERN build EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/sluice)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/sluice)

find_program(SLUICE_HELP2MAN help2man REQUIRED)
add_custom_command(TARGET sluice_command POST_BUILD BYPRODUCTS sluice.1 VERBATIM
  COMMAND ${SLUICE_HELP2MAN} --no-info --help-option=--help-all --include=${CMAKE_CURRENT_LIST_DIR}/manual.h2m
    --output=sluice.1 $<TARGET_FILE:sluice_command>)
install(FILES ${PROJECT_BINARY_DIR}/sluice.1 DESTINATION share/man/man1)
install(FILES cmake/completion.bash DESTINATION share/bash-completion/completions RENAME sluice)

# For find_package(sluice).
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/public-headers headers REGEX "^[^#]")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/public-headers)
foreach(header IN LISTS headers ITEMS stream/backend/module.cpp)
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES ${header} DESTINATION include/sluice/${folder})
endforeach()
set_target_properties(sluice_engine PROPERTIES EXPORT_NAME sluice)
set_target_properties(sluice_host PROPERTIES EXPORT_NAME host)
install(TARGETS sluice_engine sluice_host EXPORT sluice-targets ARCHIVE DESTINATION lib INCLUDES DESTINATION include/sluice)
foreach(target IN LISTS targets)
  set_target_properties(sluice_target_${target} PROPERTIES EXPORT_NAME target_${target})
  install(TARGETS sluice_target_${target} EXPORT sluice-targets INCLUDES DESTINATION include/sluice)
endforeach()
install(EXPORT sluice-targets NAMESPACE sluice:: DESTINATION lib/cmake/sluice)

include(CMakePackageConfigHelpers)
configure_file(cmake/sluice-config.cmake.in find_package/sluice-config.cmake @ONLY)
write_basic_package_version_file(find_package/sluice-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/find_package/ DESTINATION lib/cmake/sluice)
install(FILES cmake/modules.cmake cmake/module.map DESTINATION lib/cmake/sluice)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME sluice-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Sluice maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU trigger for particle physics")
set(CPACK_PACKAGE_DESCRIPTION "Sluice reconstructs collisions from raw detector data and keeps the interesting
ones. Its kernels run on NVIDIA GPUs and on CPUs, with the same results.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin, bash-completion")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/shlibdeps.cmake)
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build|[.]git)/")
include(CPack)
