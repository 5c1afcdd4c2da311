// Asks a processor for the cache line some bytes after a place, which need not exist. OpenCL's own `prefetch` does
// nothing in PoCL.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define FETCH(place, bytes, to_write) __builtin_prefetch((const char *)((size_t)(place) + (bytes)), to_write)
#else
#define FETCH(place, bytes, to_write) (void)0
#endif
