# A C++17 application with a plain Makefile. PKG_CONFIG_PATH has to name Varitune's lib/pkgconfig.
#   make && tune --space scale.json && ./scale
NVCC ?= nvcc

scale: main.cu
	$(NVCC) -std=c++17 $(shell pkg-config --cflags varitune) $< -o $@ \
	  $(shell pkg-config --libs-only-L --libs-only-l varitune) $(LDFLAGS)
