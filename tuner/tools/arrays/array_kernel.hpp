// Kernels that are called with arrays: all of the Python package that is not about Python.
// A Call is checked, its problem is inferred from it, and a Launcher for its device gives a
// BoundLaunch. That is remembered for every later call with the same shapes and sizes.
#pragma once

#include <deque>
#include <list>
#include <mutex>
#include <unordered_map>

#include "tools/arrays/drafted_space.hpp"
#include "tools/arrays/launcher.hpp"
#include "tools/arrays/nearness.hpp"
#include "tools/arrays/overruns.hpp"
#include "tools/arrays/uses.hpp"
#include "tools/arrays/warm_range.hpp"

namespace varitune {

/// A call that no stored winner serves.
struct Untuned {
  /// `read` are the outputs that the reference reads.
  using MakeBundle = std::function<std::shared_ptr<const Bundle>(const DraftedSpace::Names& read)>;

  MakeBundle bundle;
  Problem problem;
  int device;
  std::string origin;  // see Result::origin
  Path cache;
  std::map<std::string, StridedView> views;  // see Draft
  Values free_integers;
  DraftedSpace::Names absent;  // the arrays that are null
  bool has_values = true;      // see Call; without them, the inputs are the space's fills
  std::string doubt;           // a likely cause, should the search fail
};

/// How a kernel tunes what it lacks.
struct Autotuning {
  std::function<void(const Untuned&)> tune;
  /// Called now and then while another process tunes the same. It may throw.
  std::function<void()> meanwhile;
  bool may_search = true;
  /// Whether it still searches once some call has found a winner, or was served one.
  bool searches_again = true;
};

/// Any thread may call it.
class ArrayKernel {
 public:
  /// `reference` tells the caller's references apart. It is empty where the space's own is used.
  /// All of `caches` are read, and the last is written. With none, the usual folders are.
  ArrayKernel(const std::shared_ptr<const Bundle>& bundle, std::vector<Path> caches,
              std::string reference);
  ArrayKernel(DraftedSpace drafted, std::vector<Path> caches, std::string reference);

  const CallForm& form() const { return form_; }
  bool is_drafted() const { return drafted_.has_value(); }
  bool has_symbols() const;

  /// Null unless a like call has been bound. It takes no time to speak of.
  std::shared_ptr<const BoundLaunch> find(const Call& call) const;
  /// Checks the call, tunes where it may and has to, compiles and loads. Throws InputError.
  std::shared_ptr<const BoundLaunch> bind(const Call& call, const Autotuning* autotuning);

  /// Tunes and loads what calls within the ranges need, so that none of them searches, compiles or
  /// is checked live. Their other sizes and their types are those of `example`, which has been
  /// bound, or else of each call so far, or else of a whole space's problems. Throws InputError.
  void warm_up(const WarmUp& asked, const Call* example, const Autotuning* autotuning);

  /// A draft learns of a symbol here, and takes its type from this.
  void set_symbol(const std::string& name, const Bytes& bytes, DraftedSpace::SymbolType type);

 private:
  /// What one cache has for the space.
  struct Shelf {
    std::shared_ptr<const CalledSpace> space;
    std::unique_ptr<Launcher> on_gpus, on_host;
    std::unique_ptr<Shelf> deterministic;  // the same without the variants whose bits vary
  };
  /// A space as it was last read from the caches.
  struct Reading {
    std::vector<Shelf> shelves;  // in order of precedence
    Use use;

    const Catalog& catalog() const { return shelves.front().space->catalog; }
  };
  struct Wanted {
    const Call& call;
    int device;
    std::optional<DraftedSpace::Draft> draft;
    Problem problem;
    std::string doubt;  // see Untuned

    std::string kind() const { return draft ? draft->kind : ""; }
    DraftedSpace::Names tables() const {
      return draft ? draft->unnamed_extents : DraftedSpace::Names{};
    }
  };
  struct Warm {
    std::string kind;
    int device;
    WarmRange range;
    Reading* reading;  // which no later tuning replaces, so that all that it loaded stays in use
  };
  /// All that `bind` looks at, in words, of which the first is Call::has_values.
  using CallKey = std::vector<std::uint64_t>;
  struct HashOfKey {
    std::size_t operator()(const CallKey& key) const;
  };
  /// How well a cache serves a call: with the baseline, a variant that was tuned far from it, and
  /// so on.
  enum class Fit { none, far, after_live_check, near, exact };

  std::shared_ptr<const Bundle> make(const Wanted& wanted,
                                     const DraftedSpace::Names& outputs_read) const;
  /// With `checks_live`, it becomes the latest reading of its kind.
  Reading& read(const std::shared_ptr<const Bundle>& bundle, const Wanted& wanted, bool may_tune,
                bool checks_live = true);
  Reading& latest_reading(const Wanted& wanted, bool may_tune);
  /// Null where no warm-up covers the call.
  Reading* warm_reading(const Wanted& wanted) const;
  void tune_unless_near(const Wanted& wanted, const Autotuning* autotuning);
  void warm_up_range(WarmRange range, const Wanted& example, Determinism determinism,
                     const Autotuning* autotuning);
  std::pair<Shelf*, Fit> tuned_shelf(Reading& reading, const Wanted& wanted,
                                     const Autotuning* autotuning);
  Shelf& deterministic_shelf(Shelf& shelf);
  Shelf& serving_shelf(Shelf& shelf, const Wanted& wanted);
  bool can_serve(const Shelf& shelf, const Wanted& wanted);
  bool can_fill_inputs(const Call& call) const;
  Fit fit_of(const Shelf& shelf, const Reading& reading, const Wanted& wanted);
  std::pair<Shelf*, Fit> best_shelf(Reading& reading, const Wanted& wanted);
  bool is_to_tune(const Reading& reading, const Wanted& wanted, const Autotuning& autotuning);
  Reading& tune_once(const Reading& known, const Wanted& wanted, const Autotuning& autotuning);
  Path cache_to_write(const DeviceInfo& device);
  Launcher& launcher(Shelf& shelf, int device);
  const DeviceInfo& describe(int device);
  void note_free_integers(const DraftedSpace::Draft& draft);
  const CallKey& key_of(const Call& call) const;

  const std::shared_ptr<const Bundle> bundle_;
  const std::optional<DraftedSpace> drafted_;
  const CallForm form_;
  const std::vector<Path> caches_;
  const std::string reference_;

  std::mutex binding_;  // guards all down to `finding_`
  /// Earlier readings stay, since queued work and graphs may still run their code.
  std::list<Reading> readings_;
  std::map<std::string, Reading*> latest_;  // by kind
  std::set<std::string> tuned_here_;        // origins with their problems
  bool has_served_ = false;                 // whether any call has had a tuned variant
  LiveCheckCount live_checks_;
  OverrunGuard overruns_;
  std::deque<Call> examples_;  // the latest calls that were bound outside any warm range
  std::deque<Warm> warm_;      // the latest first
  std::optional<TemporaryFolder> own_cache_;  // in the place of one that cannot be written
  std::map<int, DeviceInfo> devices_;
  std::map<std::string, Bytes> symbols_;
  DraftedSpace::Learnt learnt_;

  mutable std::mutex finding_;
  /// By slot: whether a number's value tells calls apart.
  std::vector<bool> is_keyed_;
  mutable CallKey key_;  // the latest, whose memory the next takes over
  std::unordered_map<CallKey, std::shared_ptr<const BoundLaunch>, HashOfKey> bound_;
};

}  // namespace varitune
