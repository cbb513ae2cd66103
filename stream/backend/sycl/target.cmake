set(SLUICE_SYCL_ROOT "" CACHE PATH "The folder with DPC++'s bin and lib. Without one, it is installed in the build folder")
set(root ${SLUICE_SYCL_ROOT})
if(NOT root)
  set(root ${PROJECT_BINARY_DIR}/dpcpp)
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/install-dpcpp ${root} COMMAND_ERROR_IS_FATAL ANY)
endif()
if(NOT EXISTS ${root}/bin/icpx)
  message(FATAL_ERROR "SLUICE_SYCL_ROOT: there is no ${root}/bin/icpx")
endif()

# Each of the flags for floats is needed for the same bits. With a program for each kernel, a device compiles only
# those that run.
set(icpx ${root}/bin/icpx --no-default-config --gcc-install-dir=${gcc} -fsycl -O2 -fPIC -no-intel-lib
  -fp-model=precise -ffp-contract=off -Wno-overriding-option -fno-math-errno -foffload-fp32-prec-div -foffload-fp32-prec-sqrt)
# An installed module must find the runtime too, though that may be within the checkout.
sluice_target(sycl sycl LIBRARIES -L${root}/lib -lsycl -Wl,-rpath,${root}/lib
  COMPILE ${icpx} ${warnings}
  DEVICE_LINK ${icpx} -fsycl-link -fsycl-device-code-split=per_kernel)
