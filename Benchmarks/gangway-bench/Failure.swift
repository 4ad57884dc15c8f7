import Glibc

struct Failure: Error, CustomStringConvertible {
    let description: String

    init(_ description: String) { self.description = description }

    init(call: String, code: Int32 = errno) { description = "\(call): \(String(cString: strerror(code)))" }
}

/// Progress and failures go to stderr, which leaves stdout to the report.
func say(_ line: String) { _ = write(STDERR_FILENO, line + "\n", line.utf8.count + 1) }
