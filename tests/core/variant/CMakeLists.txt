varitune_test(variant SOURCES bundle_test.cpp instance_test.cpp USES variant)
