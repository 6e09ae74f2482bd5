#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

namespace {

namespace fs = std::filesystem;

// Gives each test an empty current folder, which is kept for inspection if the test fails.
class ScratchFolders : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    folder_ = fs::temp_directory_path() / "heap-buddy-test-XXXXXX";
    if (mkdtemp(folder_.data()) == nullptr) std::abort();
    fs::current_path(folder_);
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    fs::current_path(start_);
    if (test.result()->Failed()) {
      std::cout << "Its files are in " << folder_ << "\n";
    } else {
      fs::remove_all(folder_);
    }
  }

  fs::path start_ = fs::current_path();
  std::string folder_;
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new ScratchFolders);
  return RUN_ALL_TESTS();
}
