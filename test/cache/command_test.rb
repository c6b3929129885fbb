# frozen_string_literal: true

require_relative "cache_helper"
require "carray/jit/command"

class CommandTest < Minitest::Test
  include CacheHelper

  EXECUTABLE = File.join(ROOT, "exe/carray-jit")

  def test_status_names_the_environment_that_a_program_uses_and_loads_no_array
    compiles?(1)
    script = "at_exit { print CArray.method_defined?(:shape) }; load #{EXECUTABLE.dump}"
    output, errors, status = run_ruby("-w", "-e", script)

    assert_equal ["", 0], [errors, status.exitstatus]
    assert_equal "root         #{@root}\nenvironment  #{environment}\nkernels      1\n", output.lines[0, 3].join
    assert_match(/^size {9}\d+(\.\d K| )B\nlimit {8}2000 kernels\narrays {7}the .+\nfalse\z/, output)
  end

  def test_status_works_beside_a_carray_gem_that_does_not_load
    File.write(File.join(@directory, "carray.rb"), "raise 'broken'")
    output, _, status = run_ruby("-I", @directory, EXECUTABLE)

    assert_predicate status, :success?
    assert_match(/^arrays +the carray gem /, output)
  end

  def test_status_lists_other_environments
    compiles?(1)
    plant_environment("0.0.9-other", days: 3)
    day = (Time.now - (3 * 86_400)).strftime("%F")

    assert_match(/\n\nother environments:\n  0\.0\.9-other  [\d.]+ K?B  last used #{day}\n\z/, succeed("status"))
  end

  def test_list_puts_the_newest_first_and_show_prints_the_c_view
    assert_equal "no kernels cached for #{environment}\n", succeed("list")
    run_script("x = CArray.double(2)\nCArray.jit_each { x = x + 1.5 }\nCArray.jit_each { x = -x }", name: "a\eb.rb")
    lines = succeed("list").lines

    assert_equal %w[3 2], lines.map { _1[/\A\h{12}  [\d.]+ K?B  [\d-]{10} \d\d:\d\d  .*a\\eb\.rb:(\d)$/, 1] }
    assert_includes succeed("show", lines.last[0, 8]), "{ x = x + 1.5 }"
  end

  def test_show_needs_exactly_one_sound_kernel
    compiles?(1)
    %w[0 1].each { FileUtils.cp(entries.last, File.join(CArray::JIT.cache_directory, "#{"0" * 31}#{_1}.carray-jit")) }

    assert_match(/\Acarray-jit: show needs/, complaint("show"))
    assert_equal "carray-jit: xyz matches no kernel\n", complaint("show", "xyz")
    assert_equal "carray-jit: 00000000 matches 2 kernels\n", complaint("show", "00000000")
    assert_match(/damaged/, complaint("show", "0" * 32))
  end

  def test_clear_removes_only_what_the_cache_wrote
    [1, 2].each { compiles?(_1) }
    other = plant_environment("other", days: 1)
    FileUtils.mkdir(File.join(@root, "empty"))
    FileUtils.touch(["#{@root}/thesis.tex", "#{other}/notes.carray-jit"])

    assert_equal "removed 2 kernels from #{environment}\n", succeed("clear")
    compiles?(1)

    assert_equal "removed 3 kernels from every environment\n", succeed("clear", "--all")
    assert_equal %w[empty other other/notes.carray-jit thesis.tex], Dir.glob("**/*", base: @root).sort
  end

  def test_help_version_and_mistakes
    assert_equal ["#{CArray::JIT::VERSION}\n"] * 2, %w[-v --version].map { succeed(_1) }
    assert_equal [CArray::JIT::Command::USAGE] * 3, [succeed("-h"), succeed("--help"), complaint("frobnicate")]
    assert_equal "carray-jit: invalid option: --wrong\n", complaint("--wrong")
    assert_equal "carray-jit: unexpected argument: all\n", complaint("clear", "all")
    assert_equal "carray-jit: --all goes only with clear\n", complaint("list", "--all")
  end

  private

  def environment = File.basename(CArray::JIT.cache_directory)

  def succeed(*arguments)
    capture_io { assert_equal 0, CArray::JIT::Command.new.run(arguments) }.tap { assert_empty _1.last }.first
  end

  def complaint(*arguments)
    capture_io { assert_equal 1, CArray::JIT::Command.new.run(arguments) }.tap { assert_empty _1.first }.last
  end
end
