#!/bin/bash
# This build reads what each release stored, and has every name that it offered. See README.md.
source ../support/shell.sh
library=$APOLUNE_BUILD_DIR/libapolune

cat >load_cached.lua <<'LUA'
local function contents(path) return assert(io.open(path, "rb")):read "a" end
local apolune = require "apolune"
local chunk = assert(apolune.loadcached(contents "chunk.lua", contents "chunk.cache", "@chunk.lua"))
local stats = apolune.stats()
assert(stats["cache.data_read"] + stats["cache.data_refused"] == 1, "the data was not looked at")
chunk()
LUA

check_files() {
  "$APOLUNE" chunk.luac | cmp - chunk.out
  "$APOLUNE" chunk_stripped.luac | cmp - chunk.out
  "$APOLUNE" "$work/load_cached.lua" | cmp - chunk.out
  "$APOLUNE" --archive=shop.apa --archive-sealed --archive-strict use_archive.lua | cmp - use_archive.out
}

# Each file holds this build's names of one sort, one to a line.
options_in() { grep -oE -e '--[a-z][a-z-]*'; }
exported() { nm --defined-only --extern-only "$@" | awk 'NF == 3 { print $3 }'; }
"$APOLUNE" --help | options_in >apolune.help
"$APOLUNE_ARCHIVE" --help | options_in >apolune-archive.help
"$APOLUNE" --stats -e '' 2>&1 | cut -d' ' -f1 >printed.counters
"$APOLUNE" -e 'for name in pairs(require "apolune".stats()) do print(name) end' >lua.counters
"$APOLUNE" -e 'for name, value in pairs(require "apolune") do print(name .. " " .. type(value)) end' >module.fields
exported --dynamic "$library.so.0" >shared.symbols
exported --dynamic "$APOLUNE_BUILD_DIR/apolune" >command.symbols
exported "$library.a" >static.symbols
if [[ $APOLUNE_HAS_SERVER == 1 ]]; then
  "$APOLUNE_JITSERVER" --help | options_in >apolune-jitserver.help
fi

listed() { grep -qxF -e "$2" "$1" || fail "$release: '$2' is not in $1"; }

# accepted OPTION COMMAND...: the command knows the option, though it may then want a value or more.
accepted() {
  local answer
  answer=$(LC_ALL=C "${@:2}" "$1" 2>&1 </dev/null) || true
  [[ $answer != *"unrecognized option"* ]]
}

check_option() {
  listed "$1.help" "$2"
  accepted "${@:2}" || fail "$release: $1 does not accept $2"
}

check_name() {
  case $1 in
    apolune) check_option "$@" "$APOLUNE" -v ;;
    apolune-archive)
      if grep -qxF "apolune $2" "$release/names.txt"; then
        listed "$1.help" "$2"
      else
        check_option "$@" "$APOLUNE_ARCHIVE" create
      fi
      ;;
    apolune-jitserver) [[ $APOLUNE_HAS_SERVER == 0 ]] || check_option "$@" "$APOLUNE_JITSERVER" ;;
    counter) listed printed.counters "$2" && listed lua.counters "$2" ;;
    module) listed module.fields "$2 $([[ $2 == version ]] && echo string || echo function)" ;;
    symbol) listed shared.symbols "$2" && listed command.symbols "$2" && listed static.symbols "${2%%@*}" ;;
    *) fail "$release: '$1' is no kind of name" ;;
  esac
}

# accepted() relies on the commands' words for an unknown option.
if accepted --absent "$APOLUNE" -v || accepted --absent "$APOLUNE_ARCHIVE" create ||
  { [[ $APOLUNE_HAS_SERVER == 1 ]] && accepted --absent "$APOLUNE_JITSERVER"; }; then
  fail "an unknown option passes for a known one"
fi

for release in "$here"/*/; do
  (cd "$release" && check_files)
  [[ -s $release/names.txt ]] || fail "$release has no names"
  while read -r kind name; do check_name "$kind" "$name"; done <"$release/names.txt"
done
