"""Bodies with a `Content-Encoding`."""

import io
import sys
import zlib

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def is_compressed(encoding: str) -> bool:
    return encoding.strip().lower() not in ("", "identity")


def decompressed(content: bytes, encoding: str, most: int) -> bytes:
    """At most so many bytes of the plain body. Raises ValueError if it cannot be read."""
    try:
        match encoding.strip().lower():
            case "" | "identity":
                return content[:most]
            case "gzip" | "x-gzip" | "deflate":
                return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(content, most)
            case "br":
                return bytes(brotli.Decompressor().process(content, output_buffer_limit=most)[:most])
            case "zstd":
                with zstd.open(io.BytesIO(content)) as frames:
                    return frames.read(most)
    except (zlib.error, brotli.error, zstd.ZstdError, EOFError) as error:
        raise ValueError("damaged") from error
    raise ValueError("unknown encoding")
