varitune_test(t1 SOURCES t1_test.cpp USES formats)
