# frozen_string_literal: true

require "test_helper"

# Builds a Rust tool outside the checkout, which gets the engine from a git URL. It is run by `rake test:packaging`.
class CrateTest < Minitest::Test
  OWN_CRATES = %w[carray-jit carray-jit-ir carray-jit-frontend carray-jit-optimiser carray-jit-codegen-cranelift
                  carray-jit-codegen-wide].freeze

  def test_an_outside_crate_builds_and_runs_the_manuals_example_with_no_ruby
    Dir.mktmpdir("carray-jit-crate") do |directory|
      Dir.chdir(directory) do
        commit_working_tree("engine")
        write_tool("tool", File.expand_path("engine"))
        target = File.expand_path(ENV.fetch("CARGO_TARGET_DIR", "target"), ROOT)
        cargo = ["cargo", "--quiet", "--config", "build.target-dir=#{target.dump}"]
        command({ "RUBY" => "/no/ruby" }, *cargo, "run", chdir: "tool")

        refute_match(/rb-sys|magnus/, command(*cargo, "tree", chdir: "tool"))
      end
    end
  end

  private

  def command(*words, **options)
    output, status = Open3.capture2e(*words, **options)
    assert_predicate status, :success?, output
    output
  end

  def commit_working_tree(repository)
    command "git", "init", "--quiet", "--bare", repository
    git = ["git", "--git-dir", File.expand_path(repository), "--work-tree", ROOT]
    command(*git, "add", "Cargo.toml", "crates", chdir: ROOT)
    command(*git, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "--message", "tree")
  end

  # With the workspace's versions and profiles, the crates that the engine depends on are not built again.
  def write_tool(directory, repository)
    FileUtils.mkdir_p("#{directory}/src")
    FileUtils.cp(File.join(ROOT, "Cargo.lock"), directory)
    File.write("#{directory}/src/main.rs", File.read(File.join(ROOT, "docs/embedding.md"))[/^```rust\n(.*?)^```/m, 1])
    File.write("#{directory}/Cargo.toml", <<~TOML)
      package = { name = "outside-tool", edition = "2024" }
      dependencies.carray-jit = { git = "file://#{repository}", features = ["ndarray"] }
      #{File.read(File.join(ROOT, "Cargo.toml"))[/^\[profile.*/m]}
      #{OWN_CRATES.map { |name| "[profile.dev.package.#{name}]\nopt-level = 0" }.join("\n")}
    TOML
  end
end
