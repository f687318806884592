find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(varitune_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN varitune
  binding/array_reader.cpp binding/callable.cpp binding/caller_data.cpp binding/kernel.cpp
  binding/module.cpp binding/parsed_call.cpp binding/tuning.cpp binding/xla_handler.cpp)
varitune_apply_defaults(varitune_python)
varitune_optimise_less(varitune_python 2)
target_include_directories(varitune_python SYSTEM PRIVATE ${VARITUNE_CUDA_INCLUDE_DIR})
target_link_libraries(varitune_python PRIVATE varitune_arrays varitune_report)
# Other extensions have their own fmt and libpng, and must not bind to these.
target_link_options(varitune_python PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(varitune_python tune)

# The package as a wheel has it, so that PYTHONPATH=<build>/python is enough to try it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/varitune)
set_target_properties(varitune_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/varitune varitune/*.py*)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/varitune/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR} ${package}/bin SYMBOLIC)

if(SKBUILD)
  install(TARGETS varitune_python DESTINATION .)
  install(TARGETS tune varitune-worker DESTINATION bin)
  if(TARGET varitune-injection)
    install(TARGETS varitune-injection varitune-audit DESTINATION ${CMAKE_INSTALL_LIBDIR}/varitune)
  endif()
  varitune_install_data()
endif()
