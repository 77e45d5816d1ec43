package = "mirror"
version = "1.0-1"
source = { url = "file://." }
dependencies = { "lua >= 5.4" }
build = {
  type = "builtin",
  modules = { mirror = "mirror.c" },
  install = { bin = { reflect = "reflect.lua" } },
}
