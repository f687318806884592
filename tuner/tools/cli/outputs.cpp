#include "tools/cli/outputs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <varitune/error.hpp>

#include "core/space/reader.hpp"
#include "core/store/input_files.hpp"
#include "core/support/match.hpp"
#include "tools/formats/load_space.hpp"

namespace varitune::cli {
namespace {

std::vector<std::string> values_of(const Flag& flag) {
  using Words = std::vector<std::string>;
  return match(
      flag.target, [](bool*) { return Words(); }, [](std::string* one) { return Words{*one}; },
      [](std::optional<std::string>* one) { return *one ? Words{**one} : Words(); },
      [](Words* all) { return *all; });
}

bool is_output(const Flag& flag) { return is_among(flag.name, "--out --report --stats"); }

/// Adds the files of the space that `word` names. The command itself says why there is none.
std::optional<Space> add_named_space(InputFiles& inputs, const std::string& word) {
  std::optional<Space> space;
  try {
    const std::optional<Path> file = find_space(word);
    // A pipe can be read only once.
    if (std::error_code ignored; !file || !is_regular_file(*file, ignored)) return space;
    inputs.add(*file);
    inputs.add(make_bundle(space.emplace(load_space(word))));
    return space;
  } catch (const Error&) {
    return space;
  }
}

InputFiles inputs_of(const Usage& usage, const Path& output) {
  InputFiles inputs;
  std::optional<Path> cache_dir;
  std::vector<Path> caches;
  std::vector<Space> spaces;
  for (const Flag& flag : usage.flags) {
    for (const std::string& value : values_of(flag)) {
      if (flag.name == "--cache-dir") cache_dir = value;
      if (flag.name == "--against") caches.emplace_back(value);
      if (flag.value_name == "FILE" && !is_output(flag)) inputs.add(Path(value));
      if (flag.name != "--space") continue;
      if (auto space = add_named_space(inputs, value)) spaces.push_back(*std::move(space));
    }
  }
  std::ranges::copy(readable_caches(cache_dir, std::nullopt), std::back_inserter(caches));
  for (const Space& space : spaces) {
    std::ranges::copy(readable_caches(cache_dir, space.folder), std::back_inserter(caches));
    // A first run is about to make these, in the folder of whichever device it uses.
    inputs.add(cache_entry(writable_cache(cache_dir), output.parent_path().filename(), space.name));
  }
  for (const Path& cache : caches) {
    for (const CacheEntry& entry : list_caches({cache})) {
      inputs.add(entry);
      if (spaces.empty()) inputs.add_space_of(entry);
    }
  }
  return inputs;
}

}  // namespace

void refuse_overwriting_inputs(const Usage& usage) {
  for (const Flag& flag : usage.flags) {
    if (!is_output(flag) || flag.value_name != "FILE") continue;
    for (const std::string& output : values_of(flag)) {
      if (output.empty()) throw InputError(flag.name + ": the file's name is empty");
      inputs_of(usage, std::filesystem::absolute(output)).refuse_replacing(output, flag.name);
    }
  }
}

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);  // takes the lowest free number
  }
}

void flush_stdout() {
  if (std::fflush(stdout) != 0 || !confirm_written(STDOUT_FILENO))
    throw_file_error("stdout", "write");
  if (std::ferror(stdout) != 0) throw Error("stdout: cannot write: some of the output is lost");
}

}  // namespace varitune::cli
