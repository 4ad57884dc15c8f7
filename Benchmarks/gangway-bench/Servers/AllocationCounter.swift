import Glibc

/// Counts the calls of `malloc` in the gateways that a stage starts from now on, by a library that is loaded before libc.
struct AllocationCounter {
    private static let source = """
        #include <fcntl.h>
        #include <stdlib.h>
        #include <sys/mman.h>
        void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
        static long early, *count = &early;
        __attribute__((constructor)) static void share(void) {
            count = mmap(0, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED, open(getenv("COUNT_FILE"), O_RDWR), 0);
        }
        void *malloc(size_t size) { ++*count; return __libc_malloc(size); }
        void *calloc(size_t items, size_t size) { ++*count; return __libc_calloc(items, size); }
        """

    private let path: String

    init(on stage: Stage) throws {
        path = try stage.write(String(repeating: "\0", count: 8), toFile: "allocations")
        let library = try stage.write("", toFile: "count.so")
        let command = [
            "clang", "-O2", "-shared", "-fPIC", "-o", library, try stage.write(Self.source, toFile: "count.c"),
        ]
        let compiler = try stage.start("clang", command: command, isTask: true)
        try wait(for: "the counter of allocations to be built") { !compiler.isRunning }
        stage.prefix = ["env", "LD_PRELOAD=" + library, "COUNT_FILE=" + path]
    }

    var count: Double {
        let file = open(path, O_RDONLY)
        defer { close(file) }
        var count = 0
        return read(file, &count, 8) == 8 ? Double(count) : .nan
    }
}
