import Crypto
import Glibc
import Text

extension ValueType where Value == String {
    /// The path of a file that can be read.
    package static var file: Self {
        Self(shape: .path, expected: "the path of a file") { node, reading throws(Complaint) in
            guard let path = try Self.text.read(node, reading).map(reading.resolve) else { return nil }
            guard access(path, R_OK) == 0 else { throw FileFailure(errno).complaint(path: path) }
            return path
        }
    }
}

extension ValueType where Value == [Secret] {
    /// One or several, so that they can be changed with no outage. The first signs, and any verifies.
    package static var secrets: Self { .list(of: .secret) }
}

extension ValueType where Value == Secret {
    package static var shortestExposed: Int { 16 }

    /// One that lets its holder in. Off loopback, it must be neither the sample's nor short enough to guess.
    package static var secret: Self {
        Self(shape: .secret, expected: foreignSecret.expected) { node, reading throws(Complaint) in
            guard let secret = try foreignSecret.read(node, reading) else { return nil }
            guard let exposed = reading.exposedListener else { return secret }
            let remedy = "Give a secret of your own, such as the output of 'openssl rand -hex 32'."
            if secret.isPublic {
                throw Complaint(
                    "is the public demo-secret, and \(exposed) is not on loopback, so anyone could use it", remedy)
            }
            if secret.revealed.utf8.count < shortestExposed {
                throw Complaint(
                    "is shorter than \(shortestExposed) bytes, and \(exposed) is not on loopback, so it could be guessed",
                    remedy)
            }
            return secret
        }
    }

    /// One that we show to someone else, and that lets nobody in here.
    package static var foreignSecret: Self {
        Self(shape: .secret, expected: "text, ${VAR} or { file: PATH }") { node, reading throws(Complaint) in
            guard let entries = node.entries else {
                return try ValueType<String>.text.read(node, reading).map(Secret.init)
            }
            guard entries.map(\.key) == ["file"], let path = try ValueType<String>.file.read(entries[0].value, reading)
            else { throw Complaint("is neither text nor a file", "Give text, ${VAR} or { file: PATH }.") }
            let bytes = try Bytes.contents(ofNamedFile: path)
            // Editors and `echo` add a line end, and some a byte order mark.
            var secret = Bytes(bytes.withoutByteOrderMark)
            while let last = secret.last, last == "\n" || last == "\r" { secret.removeLast() }
            guard let text = secret.text, !text.isEmpty, !secret.contains(0) else {
                throw Complaint("names \(path), which is empty or not UTF-8 text", "Put the secret in it, as one line.")
            }
            return Secret(text)
        }
    }
}

extension ValueType<String> {
    /// It need not be there yet.
    package static var folder: Self {
        Self(shape: .path, expected: "the path of a folder") { node, reading throws(Complaint) in
            try Self.text.read(node, reading).map(reading.resolve)
        }
    }
}
