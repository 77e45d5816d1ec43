-- Binds zlib with no C. As a module it compresses strings to gzip's format and back. As a command:
--   build/apolune examples/zlib.lua <README.md | gzip -d
local ffi = require "apolune.ffi"

-- These follow zlib.h. A #define becomes an enum, and a pointer that we never follow is `void *`.
ffi.cdef [[
  typedef struct {
    const uint8_t *next_in;  unsigned avail_in;  unsigned long total_in;
    uint8_t *next_out;       unsigned avail_out; unsigned long total_out;
    const char *msg;
    void *state, *zalloc, *zfree, *opaque;
    int data_type;
    unsigned long adler, reserved;
  } z_stream;

  enum { Z_OK = 0, Z_STREAM_END = 1, Z_BUF_ERROR = -5, Z_FINISH = 4, Z_DEFLATED = 8 };

  const char *zlibVersion(void);
  const char *zError(int status);
  int deflateInit2_(z_stream *stream, int level, int method, int window_bits, int memory_level,
                    int strategy, const char *version, int stream_size);
  int inflateInit2_(z_stream *stream, int window_bits, const char *version, int stream_size);
  int deflate(z_stream *stream, int flush);
  int inflate(z_stream *stream, int flush);
  int deflateEnd(z_stream *stream);
  int inflateEnd(z_stream *stream);
]]

local z = ffi.load "libz.so.1"
local Stream = ffi.typeof "z_stream"
local GZIP_WINDOW_BITS, PIECE_BYTES = 15 + 16, 16384

local function fail(stream, status)
  error("zlib: " .. ffi.string(stream.msg ~= nil and stream.msg or z.zError(status)), 0)
end

-- The stream only points to `input` and `piece`. It is the variables here that keep them alive.
local function pump(stream, step, finish, input)
  -- If an error cuts this short, the collector frees what zlib has allocated.
  ffi.gc(stream, finish)
  local piece, pieces = ffi.new("uint8_t[?]", PIECE_BYTES), {}
  stream.next_in, stream.avail_in = input, #input
  repeat
    stream.next_out, stream.avail_out = piece, PIECE_BYTES
    local status = step(stream, z.Z_FINISH)
    if status < z.Z_OK and status ~= z.Z_BUF_ERROR or status > z.Z_STREAM_END then fail(stream, status) end
    if status ~= z.Z_STREAM_END and stream.avail_out > 0 then error("zlib: the data is cut short", 0) end
    pieces[#pieces + 1] = ffi.string(piece, PIECE_BYTES - stream.avail_out)
  until status == z.Z_STREAM_END
  finish(ffi.gc(stream, nil))
  return table.concat(pieces)
end

local zlib = {}

function zlib.compress(text, level)
  local stream = Stream()
  local status = z.deflateInit2_(stream, level or 6, z.Z_DEFLATED, GZIP_WINDOW_BITS, 8, 0, z.zlibVersion(),
                                 ffi.sizeof(Stream))
  if status ~= z.Z_OK then fail(stream, status) end
  return pump(stream, z.deflate, z.deflateEnd, text)
end

function zlib.decompress(packed)
  local stream = Stream()
  local status = z.inflateInit2_(stream, GZIP_WINDOW_BITS, z.zlibVersion(), ffi.sizeof(Stream))
  if status ~= z.Z_OK then fail(stream, status) end
  return pump(stream, z.inflate, z.inflateEnd, packed)
end

-- `require` passes the module's name.
if ... then return zlib end
io.write(zlib.compress(io.read "a"))
