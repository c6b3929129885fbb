# Sourced by the commands in bin/ and .ci/: finds the tools that a build needs, and installs those that are missing.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
RUST_VERSION=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$ROOT/Cargo.toml")
TOOLS=$ROOT/tmp/tools
PATH=$TOOLS/rust/bin:$PATH:${CARGO_HOME:-$HOME/.cargo}/bin

have() { command -v "$1" >/dev/null; }

fail() {
  echo "carray-jit: $*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_update() {
  [ -n "${APT_UPDATED:-}" ] || as_root apt-get update -qq >&2
  APT_UPDATED=1
}

# install WHAT "APT PACKAGES" "HOMEBREW PACKAGES"
install() {
  echo "carray-jit: installing $1" >&2
  if have apt-get; then
    apt_update
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $2 >&2
  elif have brew && [ -n "$3" ]; then
    brew install $3 >&2
  else
    fail "please install $1 (on Debian: apt-get install $2)"
  fi
}

ruby_is_recent() { "${RUBY:-ruby}" --disable-gems -e 'exit((RUBY_VERSION.split(".").map(&:to_i) <=> [3, 1]) >= 0)' 2>/dev/null; }

need_ruby() {
  ruby_is_recent && return
  have brew && PATH=$(brew --prefix)/opt/ruby/bin:$PATH
  ruby_is_recent || install "Ruby 3.1 or later" "ruby ruby-dev" ruby
  ruby_is_recent || fail "please install Ruby 3.1 or later, and put it on PATH or name it in RUBY"
}

need_ruby_headers() {
  "${RUBY:-ruby}" -e 'exit File.exist?(File.join(RbConfig::CONFIG["rubyhdrdir"], "ruby.h"))' ||
    install "Ruby's headers" ruby-dev ""
}

need_c_tools() {
  have cc && have make || install "a C compiler and make" "gcc libc6-dev make" ""
}

# Apple's command line tools bring their own. Clang 14 cannot read the headers of Ruby 3.4.
need_libclang() {
  [ -n "${LIBCLANG_PATH:-}" ] || [ "$(uname)" = Darwin ] && return
  compgen -G '/usr/lib/llvm-1[6-9]/lib/libclang*.so*' >/dev/null && return
  compgen -G '/usr/lib/llvm-[2-9][0-9]/lib/libclang*.so*' >/dev/null && return
  if have apt-get; then
    apt_update
    local version
    version=$(apt-cache search --names-only '^libclang1-[0-9]{2}$' | sed 's/^libclang1-\([0-9]*\).*/\1/' | sort -n | tail -1)
    compgen -G "/usr/lib/llvm-$version/lib/libclang*.so*" >/dev/null ||
      install libclang "libclang1-$version libclang-common-$version-dev" ""
  else
    compgen -G '/usr/lib*/libclang.so*' >/dev/null || install libclang libclang-dev llvm
  fi
}

rust_is_recent() {
  local found
  found=$(cargo --version 2>/dev/null | cut -d' ' -f2)
  [ -n "$found" ] && [ "$(printf '%s\n' "$RUST_VERSION" "$found" | sort -V | head -1)" = "$RUST_VERSION" ]
}

need_rust() {
  rust_is_recent && return
  echo "carray-jit: installing Rust $RUST_VERSION" >&2
  if have rustup && rustup toolchain install "$RUST_VERSION" >&2; then
    export RUSTUP_TOOLCHAIN=$RUST_VERSION
  elif have micromamba; then
    micromamba create -q -y -p "$TOOLS/rust" -c conda-forge "rust=$RUST_VERSION" >&2
  elif have brew; then
    brew install rust >&2
  else
    have curl || install curl "curl ca-certificates" ""
    curl --proto =https -sSf https://sh.rustup.rs | sh -s -- -y -q --no-modify-path >&2
  fi
  hash -r
  rust_is_recent || fail "please install Rust $RUST_VERSION or later (https://rustup.rs)"
}

need_build_tools() {
  need_ruby_headers
  need_c_tools
  need_libclang
  need_rust
}

# Builds the extension for the chosen Ruby, unless the one there is newer than every source.
need_extension() {
  need_ruby
  "${RUBY:-ruby}" --disable-gems "$ROOT/bin/support/build.rb" --check && return
  need_build_tools
  "${RUBY:-ruby}" "$ROOT/bin/support/build.rb"
}
