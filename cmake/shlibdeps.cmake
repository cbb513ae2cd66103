# Read by CPack. mpi.so is loaded only under a launcher, which brings its own library, so the .deb need not.
set(SHLIBDEPS_EXECUTABLE dpkg-shlibdeps -xlibopenmpi3 -xlibopenmpi3t64 -xlibopenmpi40)
