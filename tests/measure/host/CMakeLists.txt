varitune_test(host SOURCES builtins_test.cpp compiler_test.cpp device_test.cpp USES gpu host)
