file(GLOB sources CONFIGURE_DEPENDS *.cpp)
get_property(modules GLOBAL PROPERTY VARITUNE_MODULES)
varitune_program(tune SOURCES ${sources} LINKS ${modules} CLI11::CLI11)
add_dependencies(tune varitune-worker)
