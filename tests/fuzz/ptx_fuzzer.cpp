// Any bytes are refused with an InputError that names a line, or are PTX that is written back as
// the same. Each rewrite of its kernels declines, or gives PTX that can be read.
#include <cstdlib>

#include <varitune/error.hpp>

#include "launch/ptx/ptx.hpp"
#include "launch/ptx/syntax/module.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace varitune::ptx;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  std::string written;
  try {
    written = write_module(read_module(text, "fuzz.ptx"));
  } catch (const varitune::InputError& error) {
    if (!std::string_view(error.what()).starts_with("fuzz.ptx:")) std::abort();
    return 0;
  }
  if (write_module(read_module(written)) != written) std::abort();
  const Options all[] = {
      {.geometry = {.swap = true, .block_x = 48, .block_y = 2, .coarsen_x = 2, .coarsen_y = 2}},
      {.geometry = {.coarsen_x = 2, .coarsen_y = 2, .adjacent_y = true}},
      {.constants = {{{0, 0, 4}, 1234}}, .fixed_grid = Extent{3, 2}, .resident_blocks = 2},
      {.separate = true, .load_hint = LoadHint::no_allocate},
      {.aligned = {{0, 0, 8}}},
      {.pad = 4},
      {.geometry = {.turns = 4}},
      {.tables = true}};
  // The wrapper is written, and an empty kernel stands for what NVRTC would make of it.
  const Target target{90,
                      [](const std::string&) { return ".version 8.0\n.entry wrapper() { ret; }"; }};
  for (const std::string& entry : entry_names(text)) {
    facts(text, entry);
    isolate(text, entry);
    for (const Options& options : all) {
      if (const Rewritten variant = rewrite(text, entry, {64, 4}, options, target))
        read_module(variant.ptx);
    }
  }
  return 0;
}
