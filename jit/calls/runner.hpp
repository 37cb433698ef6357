// Runs programs that have been planned. An engine is a runner that can also compile.
#pragma once

#include "failure.hpp"
#include "listing.hpp"

#include <espalier/detail/table.hpp>
#include <espalier/options.hpp>

#include <algorithm>

namespace espalier::detail {

inline constexpr int most_threads = 4096;

/// The value of `ESPALIER_CPU`, which applies to every engine and every exported function.
std::string chosen_instruction_set();

class RunnableProgram {
public:
  RunnableProgram(Plan steps, std::vector<FailureSite> failures) : plan(std::move(steps)), sites(std::move(failures)) {}
  RunnableProgram(const RunnableProgram&) = delete;
  RunnableProgram& operator=(const RunnableProgram&) = delete;
  virtual ~RunnableProgram() = default;

  /// Whether a run may end with `SpeculationFailed`.
  [[nodiscard]] bool speculates() const { return speculates_; }
  /// Throws the error that the user sees.
  [[noreturn]] void raise(const Listing& listing, const Failure& failure) const;

  Plan plan;
  std::vector<FailureSite> sites;

private:
  bool speculates_ = std::ranges::count(sites, Reason::speculation, &FailureSite::reason) > 0;
};

/// Passes on what one run prints.
class PrintWatcher : public Watcher {
public:
  PrintWatcher(const Listing& graph, const RunnableProgram& program, bool wants_times = false)
      : Watcher(wants_times), listing_(graph), sites_(program.sites) {}

  void print(std::span<const Bits> words) override;
  void note_lost_lines(std::int64_t count) override;
  void note_launch(const KernelCall& /*call*/, std::span<const Buffer> /*buffers*/, double /*seconds*/) override {}

protected:
  const Listing& listing_;

private:
  const std::vector<FailureSite>& sites_;
};

class Runner {
public:
  explicit Runner(Options chosen);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner() = default;

  /// Runs a program, or interprets the listing if there is none. `results` gets one column for each field, so a complex
  /// array has two.
  void run(const Listing& listing, RunnableProgram* program, Workspace& workspace, std::vector<Column>& results);
  Table run(const Fields& outputs, bool may_borrow = false);
  /// The usual form of a program. It may change the scalars. Null leaves the listing to the interpreter.
  virtual std::shared_ptr<RunnableProgram> prepare(const Listing& listing, std::span<Bits> scalars) = 0;
  [[nodiscard]] Buffer copy_to_host(const Buffer& on_device) const;

  /// Does work that prepares a run. Other ranks may already be waiting in that run, so if the work throws, they get the
  /// exception too.
  template <class F> decltype(auto) before_run(const F& work) const {
    try {
      return work();
    } catch (...) {
      rethrow_on_all_ranks();
    }
  }
  [[noreturn]] void rethrow_on_all_ranks() const;

  Options options;
  Resources resources;

protected:
  /// The form of a program that runs after `usual` has failed.
  virtual std::shared_ptr<RunnableProgram> other_form(const Listing& listing, RunnableProgram& usual, Speculation form,
                                                      std::span<const Bits> scalars) = 0;
  virtual void run_form(const Listing& listing, RunnableProgram& program, Speculation form, Workspace& workspace,
                        std::vector<Column>& results) = 0;

  /// Copies to the host the inputs that the caller lends from a GPU, or checks them if they can stay there.
  void place_inputs(Arguments& arguments, bool on_gpu) const;
  /// Throws `Failure`.
  void execute_here(const Plan& plan, Workspace& workspace, bool on_gpu, Watcher& watcher,
                    std::vector<Column>& results);
};

} // namespace espalier::detail
