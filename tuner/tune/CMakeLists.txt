varitune_module(search USES space LINKS Eigen3::Eigen)
# Unoptimised, Eigen is a hundred times slower, which would stall the compile pool of a debug build.
set_source_files_properties(
  search/bayes.cpp search/candidates.cpp search/kernel.cpp search/posterior.cpp
  PROPERTIES COMPILE_OPTIONS -O2 COMPILE_DEFINITIONS EIGEN_NO_DEBUG)

varitune_module(needs OPTIMISE 1 USES lookup workers)
varitune_module(loop USES needs search)

varitune_module(learning FOLDER ranges EXCEPT ranges/range_*.cpp USES store)
# Unoptimised, a fit would outlast the budget that it belongs to.
target_compile_options(varitune_learning PRIVATE -O2)
varitune_module(ranges OPTIMISE 1 SOURCES ranges/range_*.cpp USES learning loop)

varitune_module(session OPTIMISE 1 USES ranges)

varitune_module(rules OPTIMISE 0 FOLDER explain/rules USES variant)
varitune_module(explain OPTIMISE 1 EXCEPT explain/rules/*.cpp USES rules session)

option(VARITUNE_WITH_MPI "Build `tune --mpi` where MPI is installed" ON)
if(VARITUNE_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(VARITUNE_WITH_MPI AND MPI_CXX_FOUND)
  varitune_module(cluster OPTIMISE 1 EXCEPT cluster/without_mpi.cpp USES session LINKS MPI::MPI_CXX)
  set(VARITUNE_MPIEXEC ${MPIEXEC_EXECUTABLE} CACHE INTERNAL "")
else()
  message(STATUS "Building without MPI")
  varitune_module(cluster OPTIMISE 1 SOURCES cluster/without_mpi.cpp USES session)
  set(VARITUNE_MPIEXEC "" CACHE INTERNAL "")
endif()
