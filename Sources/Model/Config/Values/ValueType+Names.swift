import Net
import Signals
import Text

extension ValueType<RoomName> {
    package static var room: Self { .scalar(.text, RoomName.rule) { RoomName($0) } }
}

extension ValueType<Set<Signal.Kind>> {
    package static var signals: Self { ValueType<[Signal.Kind]>.list(of: .choice).map { Set($0) } }
}

extension ValueType<Endpoint> {
    /// Complaints do not quote a URL, which may hold a password.
    package static func url(schemes: [String], example: String, needsAddress: Bool = false) -> Self {
        .scalar(.text, "a URL such as \(example)") { text throws(Complaint) in
            guard !text.contains(byte: "@") else {
                throw Complaint(
                    "holds a login", "Take it out of the URL; a broker's goes in 'username' and 'password'.")
            }
            guard let url = Endpoint(text.trimmed), schemes.contains(url.scheme), url.target == "/" else {
                let starts = schemes.map { $0 + "://" }.joined(separator: " or ")
                throw Complaint(
                    "is not \(starts) with a host, a port up to 65535 and no path", "Write it as \(example).")
            }
            guard !needsAddress || url.address != nil else {
                throw Complaint("has a host name", "Give an IP address, such as 127.0.0.1, or 0.0.0.0 for all.")
            }
            return url
        }
    }

    package static var listenURL: Self {
        .url(schemes: ["http", "https"], example: "http://127.0.0.1:6001", needsAddress: true)
    }
}

extension ValueType<AddressRange> {
    package static var addressRange: Self {
        .scalar(.text, "an IP address, or a block such as 10.0.0.0/8") { AddressRange($0.trimmed) }
    }
}
