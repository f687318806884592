// Compiling and running a few kernels, on any device.
#pragma once

#include <cstring>

#include "measure/host/host.hpp"
#include "testing/testing.hpp"

namespace varitune::test {

inline Program program_of(std::string source, std::vector<std::string> entries) {
  return {.sources = std::make_shared<Sources>(Sources{{"k.cu", std::move(source)}}),
          .main = "k.cu",
          .entries = std::move(entries)};
}

inline Binary compiled(const Program& program, Compiler& compiler) {
  const Compilation result = compiler.compile(program, CompileMode::alone);
  if (!result.binary) throw Error(result.log);
  return *result.binary;
}

inline Binary compiled(const Program& program) { return compiled(program, *make_host_compiler()); }

class Bench {
 public:
  explicit Bench(const Binary& binary, std::unique_ptr<Device> on = open_host_device())
      : device(std::move(on)), module(device->load(binary)) {}

  template <typename T>
  Address buffer(const std::vector<T>& content) {
    const Address address =
        buffers_.emplace_back(device->allocate(content.size() * sizeof(T)))->address;
    device->upload(address, std::as_bytes(std::span(content)));
    return address;
  }

  template <typename T>
  Address zeros(std::size_t count) {
    return buffer(std::vector<T>(count));
  }

  template <typename T>
  std::vector<T> read(Address address, std::size_t count) {
    std::vector<T> content(count);
    device->download(std::as_writable_bytes(std::span(content)), address);
    return content;
  }

  template <typename... T>
  Launch launch(const std::string& entry, Dim3 grid, Dim3 block, const T&... arguments) {
    [[maybe_unused]] const auto bytes = [](const auto& value) {
      const auto view = std::as_bytes(std::span(&value, 1));
      return Bytes(view.begin(), view.end());
    };
    return {.function = &module->function(entry),
            .grid = grid,
            .block = block,
            .arguments = std::vector<Bytes>{bytes(arguments)...}};
  }

  void run(const Launch& launch) {
    device->enqueue(launch);
    device->finish();
  }

  std::unique_ptr<Device> device;
  std::unique_ptr<Module> module;

 private:
  std::vector<std::unique_ptr<Memory>> buffers_;
};

constexpr Dim3 line(std::uint64_t x) { return {x, 1, 1}; }

}  // namespace varitune::test
