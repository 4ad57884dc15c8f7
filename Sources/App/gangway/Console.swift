import Glibc
import Text

/// The process's standard streams and environment.
enum Console {
    static var environment: [String: String] {
        var variables: [String: String] = [:]
        var entry = environ
        while let text = entry.pointee {
            if let (name, value) = String(cString: text).cut(at: "=") { variables[name] = value }
            entry += 1
        }
        return variables
    }

    /// Returns the exit status of a command that has nothing else to do.
    static func print(_ line: String) -> Int32 { output(Bytes(line + "\n")) ? ExitStatus.success : ExitStatus.failure }

    static func error(_ line: String) { _ = write(Bytes(line + "\n"), to: STDERR_FILENO) }

    /// False after a failure, which it reports.
    static func output(_ bytes: Bytes) -> Bool {
        if write(bytes, to: STDOUT_FILENO) { return true }
        error("gangway: cannot write the output: \(String(cString: strerror(errno)))")
        return false
    }

    /// Whatever has arrived, which is nothing at the end. Nil after a failure, which it reports.
    static func input() -> ArraySlice<UInt8>? {
        var buffer = Bytes(repeating: 0, count: 65_536)
        repeat {
            let count = read(STDIN_FILENO, &buffer, buffer.count)
            if count >= 0 { return buffer[..<count] }
        } while errno == EINTR
        error("gangway: cannot read the input: \(String(cString: strerror(errno)))")
        return nil
    }

    static func write(_ bytes: Bytes, to descriptor: Int32) -> Bool {
        var rest = bytes[...]
        while !rest.isEmpty {
            let count = rest.withUnsafeBytes { Glibc.write(descriptor, $0.baseAddress, $0.count) }
            guard count >= 0 || errno == EINTR else { return false }
            rest = rest.dropFirst(max(count, 0))
        }
        return true
    }
}
