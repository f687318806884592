varitune_test(space
  SOURCES domain_test.cpp expression_property_test.cpp expression_test.cpp reader_errors_test.cpp
          reader_test.cpp schema_test.cpp value_test.cpp
  USES space)
