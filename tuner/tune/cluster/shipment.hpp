// Taking a space, with its sources and data files, from rank 0 to ranks that cannot see its folder.
#pragma once

#include "tune/cluster/link.hpp"

namespace varitune {

/// Sends the data files that these problems read, in pieces, and then the bundle.
void ship(Link& link, const std::shared_ptr<const Bundle>& bundle,
          const std::vector<Problem>& problems, const DeviceInfo& device);

class Delivery {
 public:
  /// Takes one of the messages of `ship`. After the last it gives the bundle, whose data files
  /// last as long as this object.
  std::shared_ptr<const Bundle> take(const Json& message);

 private:
  std::optional<TemporaryFolder> folder_;
  std::map<std::string, Path> files_;
};

}  // namespace varitune
