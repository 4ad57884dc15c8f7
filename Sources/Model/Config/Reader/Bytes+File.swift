import Glibc
import Text

struct FileFailure: Error {
    private let code: Int32

    init(_ code: Int32) { self.code = code }

    var isMissing: Bool { code == ENOENT }
    var reason: String { code == EFBIG ? "it is larger than 4 MiB" : String(cString: strerror(code)) }

    func complaint(path: String) -> Complaint {
        Complaint(
            "names \(path), which cannot be read: \(reason)", "A relative path starts at this file's directory.")
    }
}

extension Array where Element == UInt8 {
    init(contentsOfFile path: String) throws(FileFailure) {
        let descriptor = open(path, O_RDONLY | O_CLOEXEC)
        guard descriptor >= 0 else { throw FileFailure(errno) }
        defer { close(descriptor) }
        self = []
        var chunk = Bytes(repeating: 0, count: 16_384)
        while count <= 4 << 20 {
            let length = read(descriptor, &chunk, chunk.count)
            if length == 0 { return }
            if length > 0 { self += chunk[..<length] } else if errno != EINTR { throw FileFailure(errno) }
        }
        throw FileFailure(EFBIG)
    }

    /// Of a file that a setting names.
    static func contents(ofNamedFile path: String) throws(Complaint) -> Bytes {
        do throws(FileFailure) { return try Bytes(contentsOfFile: path) } catch {
            throw error.complaint(path: path)
        }
    }
}
