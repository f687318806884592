// What a lookup by the command or by Python adds to the library's: T1 files, and this machine's
// GPUs.
#pragma once

#include "core/lookup/catalog.hpp"

namespace varitune {

/// As Catalog::open.
Catalog open_catalog(std::string_view word, const Path& cache_dir);

/// `device` is an index, `host` or a model's name. Left out, it is GPU 0, or else `host` with a
/// notice.
DeviceInfo asked_device(const Catalog& catalog, const std::optional<std::string>& device,
                        std::optional<int> arch, const Warn& notice);

/// The document of `tune lookup --json`.
void to_json(Json& json, const Choice& choice);

}  // namespace varitune
