#include "cli/outputs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <varitune/error.hpp>

#include "formats/load_space.hpp"
#include "space/file_shapes.hpp"
#include "space/reader.hpp"
#include "store/cache.hpp"
#include "store/winners.hpp"
#include "support/match.hpp"
#include "variant/instance.hpp"

namespace varitune::cli {
namespace {

std::vector<std::string> values_of(const Flag& flag) {
  using Words = std::vector<std::string>;
  return match(
      flag.target, [](bool*) { return Words(); }, [](std::string* one) { return Words{*one}; },
      [](std::optional<std::string>* one) { return *one ? Words{**one} : Words(); },
      [](Words* all) { return *all; });
}

bool is_output(const Flag& flag) { return flag.name == "--out" || flag.name == "--report"; }

/// Whether writing to `a` would replace `b`, which need not exist yet.
bool is_same_file(const Path& a, const Path& b) {
  std::error_code error;
  if (exists(a, error)) return is_regular_file(a, error) && equivalent(a, b, error);
  const Path resolved = weakly_canonical(absolute(a, error), error);
  return !error && resolved == weakly_canonical(absolute(b, error), error);
}

/// Lists what can be found. The command itself says what is wrong with the rest.
class InputFiles {
 public:
  InputFiles(const Usage& usage, const Path& output) {
    std::optional<Path> cache_dir;
    for (const Flag& flag : usage.flags) {
      for (const std::string& value : values_of(flag)) {
        if (flag.name == "--cache-dir") cache_dir = value;
        if (flag.name == "--against") caches_.emplace_back(value);
        if (flag.name == "--space") as_far_as_possible([&] { add_space_file(value); });
        if (flag.value_name == "FILE" && !is_output(flag)) files.emplace_back(value);
      }
    }
    add_caches(readable_caches(cache_dir, std::nullopt));
    for (const Space& space : spaces_) {
      add_caches(readable_caches(cache_dir, space.folder));
      // A first run is about to make these, in the folder of whichever device it uses.
      add_entry(
          cache_entry(writable_cache(cache_dir), output.parent_path().filename(), space.name));
    }
    for (const Path& cache : caches_) {
      for (const CacheEntry& entry : list_caches({cache})) {
        add_entry(entry);
        if (spaces_.empty()) as_far_as_possible([&] { add_stored_space(entry); });
      }
    }
    for (const auto& [path, shape] : file_shape_answers()) files.push_back(path);
  }

  std::vector<Path> files;

 private:
  static void as_far_as_possible(const std::function<void()>& step) {
    try {
      step();
    } catch (const Error&) {
      return;
    }
  }

  void add_caches(const std::vector<Path>& caches) {
    caches_.insert(caches_.end(), caches.begin(), caches.end());
  }

  void add_entry(const CacheEntry& entry) {
    files.insert(files.end(), {entry.winners, entry.journal, entry.explanations});
  }

  void add_space_file(const std::string& word) {
    const std::optional<Path> file = find_space(word);
    // A pipe can be read only once.
    if (std::error_code ignored; !file || !is_regular_file(*file, ignored)) return;
    files.push_back(*file);
    add_bundle(make_bundle(spaces_.emplace_back(load_space(word))));
  }

  void add_stored_space(const CacheEntry& entry) {
    const std::optional<Winners> winners = read_winners(entry.winners, {});
    if (!winners) return;
    files.push_back(entry.cache() / ".." / winners->space_file);
    if (auto bundle = bundle_at_hand(*winners, entry.cache())) add_bundle(*std::move(bundle));
  }

  void add_bundle(Bundle found) {
    const auto bundle = std::make_shared<const Bundle>(std::move(found));
    const Space& space = bundle->space;
    files.emplace_back(space.file);
    for (const auto& [key, text] : *bundle->sources) files.push_back(space.folder / key);
    for (const Problem& problem : space.problems) {
      for (const std::string& name : Instance(bundle, problem, {}).data_files())
        files.push_back(bundle->data_file(name));
    }
  }

  std::vector<Space> spaces_;
  std::vector<Path> caches_;
};

}  // namespace

void refuse_overwriting_inputs(const Usage& usage) {
  for (const Flag& flag : usage.flags) {
    if (!is_output(flag) || flag.value_name != "FILE") continue;
    for (const std::string& output : values_of(flag)) {
      if (output.empty()) throw InputError(flag.name + ": the file's name is empty");
      const InputFiles inputs(usage, std::filesystem::absolute(output));
      const auto is_replaced = [&](const Path& input) { return is_same_file(output, input); };
      if (std::ranges::any_of(inputs.files, is_replaced)) {
        throw InputError(
            fmt::format("{}: {} is a file being read; choose another", flag.name, output));
      }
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
