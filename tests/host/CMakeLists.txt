varitune_test(host SOURCES compiler_test.cpp device_test.cpp USES host)
