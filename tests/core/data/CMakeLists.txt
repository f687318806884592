varitune_test(data SOURCES array_file_test.cpp element_type_test.cpp USES data_files LINKS PNG::PNG)
