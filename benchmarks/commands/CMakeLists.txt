varitune_program(library_job SOURCES library_job.cpp USES library)
